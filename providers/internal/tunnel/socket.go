package tunnel

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/cloudroster/roster/internal/base/redact"
)

const (
	// maxMessageSize is far above what any of the relays sends.
	maxMessageSize = 1 << 20
	// pingInterval is short enough to keep a proxy or a NAT from dropping an idle tunnel.
	pingInterval = time.Minute
	// deadPeerTimeout is how long TCP may go without an acknowledgement before the connection counts as lost.
	deadPeerTimeout = 20 * time.Second
)

// NewClient returns an HTTP client for opening WebSockets, with base's TLS and proxy settings.
// It detects a dead connection with TCP keep-alives, because no relay is known to answer WebSocket pings.
func NewClient(base *http.Transport) *http.Client {
	dialer := &net.Dialer{
		KeepAliveConfig: net.KeepAliveConfig{
			Enable:   true,
			Idle:     deadPeerTimeout / 2,
			Interval: deadPeerTimeout / 4,
			Count:    2,
		},
		Control: limitRetransmission,
	}
	transport := base.Clone()
	transport.DialContext = dialer.DialContext
	transport.DisableKeepAlives = true
	return &http.Client{
		Transport: transport,
		// Following a redirect would send the credentials to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// A Socket is one WebSocket to a relay. Only one goroutine may read it, but any number may write to it.
type Socket struct {
	conn *websocket.Conn
	// ctx ends when Abort is called.
	ctx     context.Context
	cancel  func()
	readBuf bytes.Buffer
	// activeWrites counts the writes in progress.
	activeWrites atomic.Int32
}

var defaultPort = regexp.MustCompile(`^((?:wss|https)://[^/]*):443/`)

// Dial opens a socket. It fails with an [*UpgradeError], ctx's error or a network error.
// The error never includes the address, because a signed URL is a credential.
func Dial(
	ctx context.Context, client *http.Client, address string, header http.Header, subprotocols ...string,
) (*Socket, error) {
	// A signature covers the host without its default port, so the request must omit the port too.
	address = defaultPort.ReplaceAllString(address, "$1/")
	s := new(Socket)
	options := &websocket.DialOptions{
		HTTPClient:     client,
		HTTPHeader:     header,
		Subprotocols:   subprotocols,
		OnPingReceived: func(context.Context, []byte) (sendPong bool) { return s.idle() },
	}
	conn, response, err := websocket.Dial(ctx, address, options) //nolint:bodyclose // the library closes the body
	if err != nil {
		return nil, dialError(ctx, response, err)
	}
	conn.SetReadLimit(maxMessageSize)
	s.conn = conn
	s.ctx, s.cancel = context.WithCancel(context.Background())
	go s.keepAlive()
	return s, nil
}

// dialError converts an error from websocket.Dial, which may quote the URL, to one that is safe to print.
func dialError(ctx context.Context, response *http.Response, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if response != nil && response.Body != nil {
		return newUpgradeError(response)
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return networkError(urlErr.Err)
	}
	return errors.New("the relay's address cannot be used: " + redact.Credentials(err.Error()))
}

// idle reports whether a ping or a pong can be sent without waiting. The library closes the whole connection
// if a ping or a pong waits five seconds, which can happen behind a write on a slow link.
func (s *Socket) idle() bool { return s.activeWrites.Load() == 0 }

func (s *Socket) keepAlive() {
	ticks := time.Tick(pingInterval)
	for {
		select {
		case <-ticks:
			if s.idle() {
				go func() { _ = s.conn.Ping(s.ctx) }() // Ping waits for a pong, which may never come
			}
		case <-s.ctx.Done():
			return
		}
	}
}

// Read returns the next message, and whether it is text rather than binary. The message is valid until the next call.
func (s *Socket) Read() (message []byte, isText bool, closed *CloseError) {
	kind, r, err := s.conn.Reader(s.ctx)
	s.readBuf.Reset()
	if err == nil {
		_, err = s.readBuf.ReadFrom(r)
	}
	if frame, ok := errors.AsType[websocket.CloseError](err); ok {
		return nil, false, &CloseError{Code: int(frame.Code), Reason: redact.Credentials(frame.Reason)}
	}
	if err != nil {
		return nil, false, &CloseError{Code: CodeLost, Reason: err.Error()}
	}
	return s.readBuf.Bytes(), kind == websocket.MessageText, nil
}

// Write sends a binary message, and reports whether it succeeded. After a failure, Read returns the reason.
func (s *Socket) Write(message []byte) bool { return s.write(websocket.MessageBinary, message) }

// WriteText is like Write, but sends a text message.
func (s *Socket) WriteText(message []byte) bool { return s.write(websocket.MessageText, message) }

func (s *Socket) write(kind websocket.MessageType, message []byte) bool {
	s.activeWrites.Add(1)
	defer s.activeWrites.Add(-1)
	return s.conn.Write(context.Background(), kind, message) == nil
}

// Close sends a normal close frame, and waits for the relay's reply or for ctx to end.
func (s *Socket) Close(ctx context.Context) {
	done := make(chan struct{})
	go func() {
		_ = s.conn.Close(websocket.StatusNormalClosure, "")
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// Abort drops the connection without a close frame, which interrupts any Read or Write.
func (s *Socket) Abort() {
	s.cancel()
	go func() { _ = s.conn.CloseNow() }() // CloseNow blocks while a Close is in progress
}
