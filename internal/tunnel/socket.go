package tunnel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/coder/websocket"

	"github.com/cloudroster/roster/internal/redact"
	"github.com/cloudroster/roster/providers"
)

const (
	// LargestMessage is far above what any of the relays sends.
	LargestMessage = 1 << 20
	// pingInterval keeps a proxy or a NAT from forgetting an idle tunnel.
	pingInterval = time.Minute
)

// NewClient returns a client for WebSockets that has base's trust and proxy.
// A dead connection is found by TCP's keep-alives, because no relay is known to answer pings.
func NewClient(base *http.Transport) *http.Client {
	transport := base.Clone()
	probes := net.KeepAliveConfig{Enable: true, Idle: 10 * time.Second, Interval: 5 * time.Second, Count: 2}
	transport.DialContext, transport.DisableKeepAlives = (&net.Dialer{KeepAliveConfig: probes}).DialContext, true
	// A redirect would take the credentials along.
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// A Refusal is an answer to the upgrade other than a WebSocket.
type Refusal struct {
	Status int
	// Code and Message are from the body, if there is one.
	Code    string `json:"ErrorCode"`
	Message string
}

func (r *Refusal) Error() string {
	return strings.TrimRight(fmt.Sprintf("the relay refused with HTTP %d: %s", r.Status, strings.TrimSpace(r.Code+" "+r.Message)), ".: ")
}

// Explain returns the refusal in the user's terms. Denied is the advice for a lack of permission.
func (r *Refusal) Explain(denied string) *providers.Error {
	e := &providers.Error{Message: r.Error()}
	switch {
	case r.Status == http.StatusTooManyRequests, strings.Contains(r.Code, "Throttl"), strings.Contains(r.Code, "LimitExceeded"):
		e.Kind, e.Hint = providers.ErrThrottled, "the relay is at its limit: try again later, or lower --parallel"
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden:
		e.Kind, e.Hint = providers.ErrDenied, denied
	case r.Status >= http.StatusInternalServerError:
		e.Kind = providers.ErrTransient
	}
	return e
}

// A Socket is one WebSocket. Read it from one goroutine, and write to it from any.
type Socket struct {
	conn *websocket.Conn
	// open ends when the socket is cut.
	open context.Context
	cut  func()
	buf  bytes.Buffer
}

var defaultPort = regexp.MustCompile(`^((?:wss|https)://[^/]*):443/`)

// Dial opens a socket. Its error is a [*Refusal], ctx's, or one of the network, and never holds the URL, which may be a credential.
func Dial(ctx context.Context, client *http.Client, address string, header http.Header, subprotocols ...string) (*Socket, error) {
	// A signature leaves the default port out of the host, so the request must too.
	address = defaultPort.ReplaceAllString(address, "$1/")
	conn, reply, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: client, HTTPHeader: header, Subprotocols: subprotocols}) //nolint:bodyclose // the library does
	switch request, sent := errors.AsType[*url.Error](err); {
	case err == nil:
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case reply != nil && reply.Body != nil:
		return nil, refusalOf(reply)
	case sent:
		return nil, networkError(request.Err)
	default:
		return nil, errors.New("the relay's address cannot be used: " + redact.Credentials(err.Error()))
	}
	conn.SetReadLimit(LargestMessage)
	open, cut := context.WithCancel(context.Background())
	go keepAlive(open, conn)
	return &Socket{conn: conn, open: open, cut: cut}, nil
}

func refusalOf(reply *http.Response) *Refusal {
	body, _ := io.ReadAll(reply.Body) // the library has read it already
	r := new(Refusal)
	if json.Unmarshal(body, r) != nil {
		r.Message = string(body)
	}
	// A service that finds a signature wrong quotes the request, and with it the session token.
	r.Status, r.Message = reply.StatusCode, fmt.Sprintf("%.300s", strings.Join(strings.Fields(redact.Credentials(r.Message)), " "))
	return r
}

func networkError(err error) error {
	e := &providers.Error{Message: "the relay cannot be reached: " + err.Error(), Hint: "check that this machine may open WebSockets to it, through any HTTP proxy"}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		e.Kind = providers.ErrTransient
	}
	return e
}

func keepAlive(open context.Context, conn *websocket.Conn) {
	for ticks := time.Tick(pingInterval); ; {
		select {
		case <-ticks:
			go func() { _ = conn.Ping(open) }() // it waits for an answer, which may never come
		case <-open.Done():
			return
		}
	}
}

// A Closed is the end of a socket. Code is 0 if the connection was lost with no word from the relay.
type Closed struct {
	Code   int
	Reason string
}

// Normal is the code of an end that is no failure.
const Normal = int(websocket.StatusNormalClosure)

func (c *Closed) Error() string {
	if c.Code == 0 {
		return "the connection to the relay was lost: " + c.Reason
	}
	return strings.TrimSuffix(fmt.Sprintf("the relay closed the tunnel with code %d: %s", c.Code, c.Reason), ": ")
}

// Read returns the next message, which is good until the next call. Text is reported as such.
func (s *Socket) Read() (message []byte, text bool, closed *Closed) {
	kind, r, err := s.conn.Reader(s.open)
	s.buf.Reset()
	if err == nil {
		_, err = s.buf.ReadFrom(r)
	}
	if frame, ok := errors.AsType[websocket.CloseError](err); ok {
		return nil, false, &Closed{int(frame.Code), redact.Credentials(frame.Reason)}
	}
	if err != nil {
		return nil, false, &Closed{Reason: err.Error()}
	}
	return s.buf.Bytes(), kind == websocket.MessageText, nil
}

// Write sends a binary message, and reports whether it could. If not, Read says why.
func (s *Socket) Write(message []byte) bool {
	return s.conn.Write(context.Background(), websocket.MessageBinary, message) == nil
}

// WriteText is Write for text.
func (s *Socket) WriteText(message []byte) bool {
	return s.conn.Write(context.Background(), websocket.MessageText, message) == nil
}

// Close tells the relay that the tunnel is done with, and waits for its answer until ctx ends.
func (s *Socket) Close(ctx context.Context) {
	answered := make(chan struct{})
	go func() {
		_ = s.conn.Close(websocket.StatusNormalClosure, "")
		close(answered)
	}()
	select {
	case <-answered:
	case <-ctx.Done():
	}
}

// Cut drops the connection, which ends any Read or Write.
func (s *Socket) Cut() {
	s.cut()
	go func() { _ = s.conn.CloseNow() }() // it would wait for a Close that is in progress
}
