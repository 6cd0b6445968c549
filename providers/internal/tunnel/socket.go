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
	"sync/atomic"
	"syscall"
	"time"

	"github.com/coder/websocket"

	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/providers"
)

const (
	// largestMessage is far above what any of the relays sends.
	largestMessage = 1 << 20
	// pingInterval keeps a proxy or a NAT from forgetting an idle tunnel.
	pingInterval = time.Minute
	// deadAfter is how long the relay's machine may acknowledge nothing before the connection counts as lost.
	deadAfter = 20 * time.Second
)

// NewClient returns a client for WebSockets that has base's trust and proxy.
// A dead connection is found by TCP's keep-alives, because no relay is known to answer pings.
func NewClient(base *http.Transport) *http.Client {
	transport := base.Clone()
	probes := net.KeepAliveConfig{Enable: true, Idle: deadAfter / 2, Interval: deadAfter / 4, Count: 2}
	dialer := &net.Dialer{KeepAliveConfig: probes, Control: limitResending}
	transport.DialContext = dialer.DialContext
	transport.DisableKeepAlives = true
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
		e.Kind = providers.ErrThrottled
		e.Hint = "the relay is at its limit: try again later, or lower --parallel"
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden:
		e.Kind = providers.ErrDenied
		e.Hint = denied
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
	// writers counts the writes in progress.
	writers atomic.Int32
}

// idle reports whether a ping or a pong can be sent at once. The library gives up the
// whole connection if one waits five seconds, as it may behind a write on a slow link.
func (s *Socket) idle() bool { return s.writers.Load() == 0 }

var defaultPort = regexp.MustCompile(`^((?:wss|https)://[^/]*):443/`)

// Dial opens a socket.
// Its error is a [*Refusal], ctx's, or one of the network, and never holds the URL, which may be a credential.
func Dial(ctx context.Context, client *http.Client, address string, header http.Header, subprotocols ...string) (*Socket, error) {
	// A signature leaves the default port out of the host, so the request must too.
	address = defaultPort.ReplaceAllString(address, "$1/")
	s := new(Socket)
	conn, reply, err := websocket.Dial(ctx, address, &websocket.DialOptions{ //nolint:bodyclose // the library does
		HTTPClient: client, HTTPHeader: header, Subprotocols: subprotocols,
		OnPingReceived: func(context.Context, []byte) (answer bool) { return s.idle() },
	})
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
	conn.SetReadLimit(largestMessage)
	s.conn = conn
	s.open, s.cut = context.WithCancel(context.Background())
	go s.keepAlive()
	return s, nil
}

func refusalOf(reply *http.Response) *Refusal {
	body, _ := io.ReadAll(reply.Body) // the library has read it already
	r := new(Refusal)
	if json.Unmarshal(body, r) != nil {
		r.Message = string(body)
	}
	// A service that finds a signature wrong quotes the request, and with it the session token.
	r.Status = reply.StatusCode
	r.Message = fmt.Sprintf("%.300s", strings.Join(strings.Fields(redact.Credentials(r.Message)), " "))
	return r
}

func networkError(err error) error {
	e := &providers.Error{Message: "the relay cannot be reached: " + err.Error(), Hint: "check that this machine may open WebSockets to it, through any HTTP proxy"}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		e.Kind = providers.ErrTransient
	}
	return e
}

func (s *Socket) keepAlive() {
	for ticks := time.Tick(pingInterval); ; {
		select {
		case <-ticks:
			if s.idle() {
				go func() { _ = s.conn.Ping(s.open) }() // it waits for an answer, which may never come
			}
		case <-s.open.Done():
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
func (s *Socket) Write(message []byte) bool { return s.write(websocket.MessageBinary, message) }

// WriteText is Write for text.
func (s *Socket) WriteText(message []byte) bool { return s.write(websocket.MessageText, message) }

func (s *Socket) write(kind websocket.MessageType, message []byte) bool {
	s.writers.Add(1)
	defer s.writers.Add(-1)
	return s.conn.Write(context.Background(), kind, message) == nil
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
