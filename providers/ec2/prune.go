package ec2

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/xml"
)

// Most of a listing's time goes into the SDK's reading of XML, and most of a reply is about
// disks, interfaces and options that roster never looks at. So a far quicker lexer cuts those out
// first. The SDK still decodes every value that is used, and still signs and retries.

// An element is one to keep. If it names no children, all of it is kept.
type element struct {
	name     string
	children []element
}

func keep(name string, children ...element) element { return element{name, children} }

// listingElements are all that describe and convert read.
var listingElements = []element{
	keep("nextToken"),
	keep("reservationSet", keep("item", keep("ownerId"), keep("instancesSet", keep("item",
		keep("instanceId"), keep("imageId"), keep("instanceType"), keep("platform"), keep("tagSet"),
		keep("architecture"), keep("instanceLifecycle"), keep("launchTime"), keep("keyName"), keep("groupSet"), keep("iamInstanceProfile", keep("arn")),
		keep("instanceState", keep("name")), keep("placement", keep("availabilityZone")),
		keep("vpcId"), keep("subnetId"), keep("privateDnsName"), keep("dnsName"), keep("privateIpAddress"), keep("ipAddress"), keep("ipv6Address"),
		keep("networkInterfaceSet", keep("item", keep("attachment", keep("deviceIndex"), keep("networkCardIndex")), keep("ipv6AddressesSet"))),
	)))),
}

// maxPruned bounds what is held of one reply. A full page is about a tenth of it.
const maxPruned = 64 << 20

// pruneListings is an option of DescribeInstances. It sits between the transport and the SDK's decoder.
func pruneListings(stack *middleware.Stack) error {
	return stack.Deserialize.Insert(middleware.DeserializeMiddlewareFunc("PruneListing",
		func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
			out, metadata, err := next.HandleDeserialize(ctx, in)
			if reply, ok := out.RawResponse.(*smithyhttp.Response); ok && err == nil && reply.StatusCode == http.StatusOK {
				start, _ := io.ReadAll(io.LimitReader(reply.Body, maxPruned)) // the SDK reads on, and meets any error itself
				reply.Body = struct {
					io.Reader
					io.Closer
				}{io.MultiReader(bytes.NewReader(prune(start, listingElements)), reply.Body), reply.Body}
			}
			return out, metadata, err
		}), "OperationDeserializer", middleware.After)
}

// prune returns a document with only the wanted elements under its root. One whose
// tags do not pair up is returned as it is, so that a broken reply stays broken.
func prune(document []byte, wanted []element) []byte {
	p := pruner{wanted: wanted, kept: make([]byte, 0, len(document)/6)}
	lexer := xml.NewLexer(parse.NewInputBytes(document))
	for {
		kind, text := lexer.Next()
		if kind == xml.ErrorToken && errors.Is(lexer.Err(), io.EOF) && len(p.open) == 0 {
			return p.kept
		}
		if !p.take(kind, text, lexer.Text()) {
			return document
		}
	}
}

type pruner struct {
	wanted []element
	open   []openElement
	kept   []byte
}

type openElement struct {
	element
	tag     []byte
	dropped bool
}

// take copies a token if it is wanted, and reports whether it makes sense where it is.
func (p *pruner) take(kind xml.TokenType, text, tag []byte) bool {
	if kind == xml.StartTagToken {
		p.open = append(p.open, p.child(tag))
	}
	var inner openElement
	if len(p.open) > 0 {
		inner = p.open[len(p.open)-1]
	}
	switch kind {
	case xml.ErrorToken, xml.DOCTYPEToken:
		return false
	case xml.EndTagToken, xml.StartTagCloseVoidToken:
		if len(p.open) == 0 || kind == xml.EndTagToken && !bytes.Equal(tag, inner.tag) {
			return false
		}
		p.open = p.open[:len(p.open)-1]
	}
	// Text between an element's children is only indentation.
	if !inner.dropped && (kind != xml.TextToken || inner.children == nil) {
		p.kept = append(p.kept, text...)
	}
	return true
}

// child decides about an element that has just begun. As in the SDK, neither its prefix nor its case counts.
func (p *pruner) child(tag []byte) openElement {
	if len(p.open) == 0 {
		return openElement{element: element{children: p.wanted}, tag: tag}
	}
	parent := p.open[len(p.open)-1]
	if parent.children == nil {
		return openElement{tag: tag, dropped: parent.dropped}
	}
	name := tag[bytes.IndexByte(tag, ':')+1:]
	for _, e := range parent.children {
		if strings.EqualFold(e.name, string(name)) {
			return openElement{element: e, tag: tag}
		}
	}
	return openElement{tag: tag, dropped: true}
}
