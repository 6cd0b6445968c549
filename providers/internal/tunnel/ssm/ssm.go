// Package ssm is a client for the data channel of AWS Systems Manager Session Manager. It supports only sessions that
// forward one connection to one port.
package ssm

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/tunnel"
)

// maxResumeAttempts is how many times in a row to try to resume a session without receiving a message.
const maxResumeAttempts = 5

// deniedHint is the hint for a socket that is refused for a missing permission.
const deniedHint = "allow ssmmessages:OpenDataChannel on your own sessions"

// A Stream says where and how to open one socket of a session. Both fields are secrets, and neither serves twice.
type Stream struct{ URL, Token string }

// A Session holds the result of a StartSession call, and the other API calls that the session needs.
type Session struct {
	Client *http.Client
	Stream
	// Sign returns the signed headers for opening a WebSocket at a URL.
	Sign func(ctx context.Context, url string) (http.Header, error)
	// Resume calls ResumeSession.
	Resume func(ctx context.Context) (Stream, error)
	// Terminate calls TerminateSession. It is skipped if the service has already reported the end of the session.
	Terminate func() error
}

// Dial opens a session's tunnel, and returns once the agent is ready for data.
// If the agent cannot connect to the port, Dial still succeeds, and nothing ever arrives.
//
// The session is always ended, either before Dial returns an error or before the connection's Close returns.
func Dial(ctx context.Context, s Session) (net.Conn, error) {
	c := &channel{
		session:  s,
		clientID: uuid.NewString(),
		outbox:   newOutbox(),
		ready:    make(chan struct{}),
	}
	socket, err := c.open(ctx, s.Stream)
	if err != nil {
		return nil, tunnel.WithCleanupError(err, s.Terminate())
	}
	protocol := func(ctx context.Context, local io.ReadWriter) error { return c.run(ctx, socket, local) }
	return tunnel.Start(protocol, c.terminate).AwaitHandshake(ctx, c.ready)
}

// A channel is the state of a tunnel that survives a reconnect.
type channel struct {
	session  Session
	clientID string
	outbox   *outbox
	inbox    inbox
	// When the handshake is complete, ready is closed and handshakeDone is set.
	ready         chan struct{}
	handshakeDone bool
	// handshakeErr is set if the agent's handshake was malformed or asked for an unsupported feature.
	handshakeErr error
	// sessionEnded is set once the service has reported the end of the session.
	sessionEnded bool
}

func (c *channel) terminate() error {
	if c.sessionEnded {
		return nil
	}
	return c.session.Terminate()
}

// open opens a socket, and presents the token on it.
func (c *channel) open(ctx context.Context, stream Stream) (*tunnel.Socket, error) {
	header, err := c.session.Sign(ctx, stream.URL)
	if err != nil {
		return nil, err
	}
	socket, err := tunnel.Dial(ctx, c.session.Client, stream.URL, header)
	if upgradeErr, ok := errors.AsType[*tunnel.UpgradeError](err); ok {
		return nil, upgradeErr.Explain(deniedHint)
	}
	if err != nil {
		return nil, err
	}
	socket.WriteText(openingMessage(stream.Token, c.clientID)) // if this fails, the next Read reports why
	return socket, nil
}

// run is the channel's [tunnel.Protocol]. It starts on socket, and resumes the session whenever the socket is lost.
func (c *channel) run(ctx context.Context, socket *tunnel.Socket, local io.ReadWriter) error {
	go c.readLocal(ctx, local)
	backoff := retry.NewBackoff(100*time.Millisecond, 2*time.Second)
	attempts := 0
	for {
		receivedAny, err := c.serveSocket(ctx, socket, local)
		closed, ok := errors.AsType[*tunnel.CloseError](err)
		if !ok {
			return err
		}
		if c.inbox.nextSequence == 0 {
			// The agent has sent nothing yet, so starting a new session is as good as resuming this one.
			if closed.Code == tunnel.CodeLost {
				return &providers.Error{Message: closed.Error(), Kind: providers.ErrTransient}
			}
			return closed
		}
		if receivedAny {
			attempts = 0
			backoff.Reset()
		}
		socket = nil
		for socket == nil {
			giveUp := attempts == maxResumeAttempts || errors.Is(err, providers.ErrDenied)
			if giveUp || !backoff.Wait(ctx) {
				return fmt.Errorf("the session could not be resumed: %w", err)
			}
			socket, err = c.resume(ctx)
			attempts++
		}
	}
}

// resume makes one attempt to get a new stream and open its socket. Renewing the credentials may need an MFA code.
func (c *channel) resume(ctx context.Context) (*tunnel.Socket, error) {
	ctx, cancel := prompting.WithTimeout(ctx, tunnel.RedialTimeout)
	defer cancel()
	stream, err := c.session.Resume(ctx)
	if err != nil {
		return nil, err
	}
	if stream.Token == "" {
		return nil, errors.New("it has timed out")
	}
	return c.open(ctx, stream)
}

// readLocal queues what the caller writes. When the caller closes the tunnel, it queues a request to end the session.
func (c *channel) readLocal(ctx context.Context, local io.Reader) {
	buf := make([]byte, 16*maxPayloadSize)
	for {
		n, err := local.Read(buf)
		if err != nil || !c.outbox.write(ctx, buf[:n]) {
			c.outbox.enqueue(payloadFlag, binary.BigEndian.AppendUint32(nil, flagEndSession))
			return
		}
	}
}

// serveSocket runs the session on one socket until the socket or the session ends.
// receivedAny reports whether any message arrived on the socket.
func (c *channel) serveSocket(ctx context.Context, socket *tunnel.Socket, local io.Writer) (receivedAny bool, _ error) {
	var writers sync.WaitGroup
	defer writers.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(ctx, socket.Abort)
	writers.Go(func() {
		if err := c.outbox.send(ctx, socket); err != nil {
			cancel(err)
		}
	})

	// Acknowledgements are written by their own goroutine. If the read loop wrote them, it could deadlock with a
	// relay that is itself blocked on a write.
	acks := make(chan []byte, sendWindow)
	defer close(acks)
	writers.Go(func() {
		for ack := range acks {
			socket.Write(ack)
		}
	})

	for !c.sessionEnded {
		raw, _, closed := socket.Read()
		if closed != nil && errors.Is(context.Cause(ctx), errNoAnswer) {
			return receivedAny, errNoAnswer
		}
		if closed != nil {
			return receivedAny, closed
		}
		receivedAny = true
		m, ok := parseMessage(raw)
		if !ok {
			continue
		}
		// Acknowledgements count toward the service's limit on messages too, so they set the pace of reading.
		if m.kind == typeOutput {
			_ = c.outbox.limiter.Wait(ctx) // if ctx has ended, the next Read says why
		}
		if err := c.receive(m, acks, local); err != nil {
			return receivedAny, err
		}
	}
	return receivedAny, nil
}

// receive handles one message from the socket, which may be a duplicate or out of order.
func (c *channel) receive(m message, acks chan<- []byte, local io.Writer) error {
	switch m.kind {
	case typeAck:
		var ack acknowledgement
		if json.Unmarshal(m.payload, &ack) == nil {
			c.outbox.handleAck(ack.Sequence)
		}
	case typeOutput:
		if c.inbox.accept(m) {
			select {
			case acks <- m.encodeAck():
			default: // the queue is full, so drop the acknowledgement and let the agent resend the message
			}
		}
		for next, ok := c.inbox.next(); ok; next, ok = c.inbox.next() {
			c.deliver(next, local)
		}
	case typeClosed:
		c.sessionEnded = true
		return c.explainClose(m.payload)
	}
	return nil
}

// deliver acts on the agent's next message in sequence.
func (c *channel) deliver(m message, local io.Writer) {
	switch {
	case m.payloadType == payloadHandshakeRequest && !c.handshakeDone:
		response, err := respondToHandshake(m.payload)
		c.handshakeErr = err
		c.outbox.enqueue(payloadHandshakeResponse, response)
	case m.payloadType == payloadHandshakeComplete && !c.handshakeDone && c.handshakeErr == nil:
		c.handshakeDone = true
		close(c.ready)
	case m.payloadType == payloadData && c.handshakeDone && len(m.payload) > 0:
		// This fails only after the caller has closed the tunnel, and then readLocal ends the session.
		_, _ = local.Write(m.payload)
	}
}

// explainClose returns the error for the payload of a channel_closed message, or nil for a normal end.
func (c *channel) explainClose(payload []byte) error {
	var closed struct{ Output string }
	_ = json.Unmarshal(payload, &closed) // the session has ended even if the payload is malformed
	reason := strings.Join(strings.Fields(redact.Credentials(closed.Output)), " ")
	switch {
	case c.handshakeErr != nil:
		return c.handshakeErr
	case reason != "":
		return &providers.Error{Message: "the session was closed: " + reason, Hint: Hint(reason)}
	case len(c.inbox.pending) > 0:
		return errors.New("the session was closed with some of its data still missing")
	}
	return nil
}

// Hint says how to fix the failure that a message from the agent describes. It returns "" for an unknown message.
func Hint(message string) string {
	if strings.Contains(strings.ToLower(message), "connection refused") {
		return "check that sshd is up and listens on localhost, which is where the agent connects"
	}
	return ""
}
