package yamlfile

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/units"
)

// A Decoder reads typed values from nodes. It keeps the first error in Err, so that a caller can
// read a whole section and check for an error once. A nil node decodes to the zero value.
type Decoder struct{ Err error }

// Fail records an error at node, unless there is one already.
func (dec *Decoder) Fail(node *tree.Node, format string, args ...any) {
	if dec.Err == nil {
		dec.Err = node.Origin.Errorf(format, args...)
	}
}

// Want records the error "KEY must be WHAT" at node.
func (dec *Decoder) Want(node *tree.Node, what string) {
	dec.Fail(node, "%s must be %s", cmp.Or(node.Key, "this"), what)
}

// Map returns the items of a map. A key with nothing after it is an empty map.
func (dec *Decoder) Map(node *tree.Node) []*tree.Node {
	return dec.items(node, tree.Map, "a map of keys to values; check the indentation, and the space after each colon")
}

// List returns the items of a list. A key with nothing after it is an empty list.
func (dec *Decoder) List(node *tree.Node) []*tree.Node { return dec.items(node, tree.List, "a list") }

func (dec *Decoder) items(node *tree.Node, kind tree.Kind, what string) []*tree.Node {
	if node == nil || node.Kind == tree.Null {
		return nil
	}
	if node.Kind != kind {
		dec.Want(node, what)
		return nil
	}
	return node.Items
}

// Keys checks that node is a map and that all its keys are in known.
func (dec *Decoder) Keys(node *tree.Node, known ...string) {
	for _, item := range dec.Map(node) {
		if !slices.Contains(known, item.Key) {
			dec.Unknown(item, known)
		}
	}
}

// Unknown records that node's key is not in known, and suggests the closest known key.
func (dec *Decoder) Unknown(node *tree.Node, known []string) {
	// If the space after the colon is missing, as in {key:secret}, the value becomes part of the key.
	// Leave the value out of the message, because it may be a secret.
	if i := strings.IndexAny(node.Key, ":= "); i > 0 && node.Kind == tree.Null {
		dec.Fail(node, "%q needs a colon and a space after it", node.Key[:i])
	}
	dec.Fail(node, "unknown key %q; %s", node.Key, spelling.Suggest(node.Key, known))
}

// String returns a scalar as it was written.
func (dec *Decoder) String(node *tree.Node) string {
	switch {
	case node == nil:
	case node.Kind == tree.Null:
		dec.Fail(node, "%s has no value; give it one, or remove it", cmp.Or(node.Key, "this"))
	case node.Kind == tree.List || node.Kind == tree.Map:
		dec.Want(node, "a single value; put it in quotes if it starts with [ or {")
	default:
		return node.Text
	}
	return ""
}

// OneOrMore returns the items of a list, or a single value as a list of one.
// Each item is given node's key, so that error messages can name it.
func OneOrMore(node *tree.Node) []*tree.Node {
	if node == nil {
		return nil
	}
	if node.Kind != tree.List {
		return []*tree.Node{node}
	}
	items := make([]*tree.Node, len(node.Items))
	for i, item := range node.Items {
		items[i] = Rekey(item, node.Key)
	}
	return items
}

// Rekey returns a copy of node with a different key.
func Rekey(node *tree.Node, key string) *tree.Node {
	c := *node
	c.Key = key
	return &c
}

// Strings reads one scalar or a list of them.
func (dec *Decoder) Strings(node *tree.Node) []string { return Each(node, dec.String) }

// Each applies read to a single value, or to each item of a list.
func Each[T any](node *tree.Node, read func(*tree.Node) T) []T {
	var values []T
	for _, item := range OneOrMore(node) {
		values = append(values, read(item))
	}
	return values
}

// Choice reads one of the given words.
func (dec *Decoder) Choice(node *tree.Node, choices ...string) string {
	s := dec.String(node)
	if node != nil && !slices.Contains(choices, s) {
		dec.Fail(node, "%s cannot be %q; %s", node.Key, s, spelling.Suggest(s, choices))
	}
	return s
}

// Bool reads any of YAML 1.1's booleans, quoted or not.
func (dec *Decoder) Bool(node *tree.Node) bool {
	if node != nil && !isBoolean(dec.String(node)) {
		dec.Want(node, "true or false")
	}
	return node.True()
}

// Port reads a TCP port, quoted or not.
func (dec *Decoder) Port(node *tree.Node) int {
	port, err := strconv.ParseUint(strings.TrimSpace(dec.String(node)), 10, 16)
	if node != nil && (err != nil || port == 0) {
		dec.Want(node, "a port from 1 to 65535")
	}
	return int(port)
}

// Duration reads a duration. A bare number is seconds.
func (dec *Decoder) Duration(node *tree.Node) time.Duration {
	duration, err := units.Duration(dec.String(node))
	if node != nil && err != nil {
		dec.Fail(node, "%s: %w", node.Key, err)
	}
	return duration
}

// Line reads text that must fit on one line of another program's config.
func (dec *Decoder) Line(node *tree.Node) string {
	s := strings.TrimSpace(dec.String(node))
	if strings.ContainsFunc(s, escape.IsControl) {
		dec.Want(node, "one line with no control character")
	}
	return s
}

// User reads a user name.
func (dec *Decoder) User(node *tree.Node) string {
	s := dec.Line(node)
	if node != nil && !netname.IsUser(s) {
		dec.Want(node, "a user name: letters, digits and . _ @ + -")
	}
	return s
}

// Address reads a host name or an IP address, which may be in brackets.
func (dec *Decoder) Address(node *tree.Node) string {
	s := strings.Trim(dec.Line(node), "[]")
	if node != nil && !netname.IsAddress(s) {
		dec.Want(node, "a host name or an IP address, with no port or user")
	}
	return s
}

// Name returns the key of a host's entry, and checks that it is a valid name for a host.
func (dec *Decoder) Name(node *tree.Node) string {
	if node.Key == "" || strings.HasPrefix(node.Key, "-") || strings.ContainsFunc(node.Key, escape.IsControl) {
		dec.Fail(node, "a host's name cannot be empty, start with -, or hold a control character")
	}
	return node.Key
}

// Path reads a local path. It expands ~, and resolves a relative path against the folder of the file that contains it.
func (dec *Decoder) Path(node *tree.Node) string {
	if node == nil {
		return ""
	}
	return paths.From(filepath.Dir(node.Origin.File), dec.Line(node))
}

// Target reads a target, or a list of targets, which it joins with "or".
func (dec *Decoder) Target(node *tree.Node) string {
	targets := dec.Strings(node)
	if len(targets) < 2 {
		return strings.Join(targets, "")
	}
	return "( " + strings.Join(targets, " ) or ( ") + " )"
}

// Pattern reads text with placeholders for facts, such as "role_{tag.Role}".
func (dec *Decoder) Pattern(node *tree.Node) string {
	if node != nil && node.Kind == tree.Map {
		dec.Fail(node, "%s starts with {, so put it in quotes", node.Key)
	}
	return dec.String(node)
}
