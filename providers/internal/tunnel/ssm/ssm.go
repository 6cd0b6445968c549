// Package ssm speaks the data channel of AWS Systems Manager's Session Manager, for a session that leads to one port.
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

	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/tunnel"
)

// A Session is one that StartSession has returned, with the calls that go with it.
type Session struct {
	Client *http.Client
	// URL and Token are secrets.
	URL, Token string
	// Sign returns the headers for an upgrade at URL.
	Sign func(ctx context.Context) (http.Header, error)
	// Resume calls ResumeSession, and returns the new token.
	Resume func(ctx context.Context) (string, error)
	// Terminate calls TerminateSession. It is used unless the service has said that the session is over.
	Terminate func() error
}

// Dial opens a session's tunnel, and returns once the agent is ready for data.
// The port's own failure shows only in the first Read.
// Whatever happens the session is ended: before Dial returns an error, or before Close returns.
func Dial(ctx context.Context, s Session) (net.Conn, error) {
	c := &channel{Session: s, clientID: uuid.NewString(), out: newOutbox(), ready: make(chan struct{})}
	socket, err := c.open(ctx, s.Token)
	if err != nil {
		return nil, tunnel.WithLeftover(err, s.Terminate())
	}
	protocol := func(ctx context.Context, local io.ReadWriter) error { return c.run(ctx, socket, local) }
	return tunnel.Start(protocol, c.terminate).Await(ctx, c.ready)
}

func (c *channel) terminate() error {
	if c.over {
		return nil
	}
	return c.Terminate()
}

// A channel is the state of a tunnel that outlasts its sockets.
type channel struct {
	Session
	clientID string
	out      *outbox
	in       inbox
	// ready is closed, and isReady set, when the handshake is complete.
	ready   chan struct{}
	isReady bool
	// refused is set if the handshake asked for something that this client lacks.
	refused error
	// over is set once the service has said that the session has ended.
	over bool
}

// deniedHint is the advice for a socket that is refused.
const deniedHint = "allow ssmmessages:OpenDataChannel on your own sessions"

func (c *channel) open(ctx context.Context, token string) (*tunnel.Socket, error) {
	header, err := c.Sign(ctx)
	if err != nil {
		return nil, err
	}
	socket, err := tunnel.Dial(ctx, c.Client, c.URL, header)
	if refusal, ok := errors.AsType[*tunnel.Refusal](err); ok {
		return nil, refusal.Explain(deniedHint)
	}
	if err == nil {
		socket.WriteText(opening(token, c.clientID)) // reading shows a failure
	}
	return socket, err
}

// run carries the session over one socket after another.
func (c *channel) run(ctx context.Context, socket *tunnel.Socket, local io.ReadWriter) error {
	const tries = 5
	go c.take(ctx, local)
	for failures := 0; ; {
		heard, err := c.carry(ctx, socket, local)
		closed, ok := errors.AsType[*tunnel.Closed](err)
		switch {
		case !ok:
			return err
		case c.in.expected == 0 && closed.Code == 0: // nothing has come yet, so a new session is as good
			return &providers.Error{Message: closed.Error(), Kind: providers.ErrTransient}
		case c.in.expected == 0:
			return closed
		case heard:
			failures = 0
		}
		for socket = nil; socket == nil; failures++ {
			if failures == tries || errors.Is(err, providers.ErrDenied) || !retry.Sleep(ctx, 100*time.Millisecond<<failures) {
				return fmt.Errorf("the session could not be resumed: %w", err)
			}
			socket, err = c.reopen(ctx)
		}
	}
}

func (c *channel) reopen(ctx context.Context) (*tunnel.Socket, error) {
	ctx, cancel := context.WithTimeout(ctx, tunnel.RedialTimeout)
	defer cancel()
	token, err := c.Resume(ctx)
	if err != nil {
		return nil, err
	}
	if token == "" {
		return nil, errors.New("it has timed out")
	}
	return c.open(ctx, token)
}

// take queues what the user writes, and at last the flag that ends the session.
func (c *channel) take(ctx context.Context, local io.Reader) {
	const endSession = 2
	for buf := make([]byte, 16*largestPayload); ; {
		n, err := local.Read(buf)
		if err != nil || !c.out.write(ctx, buf[:n]) {
			c.out.add(payloadFlag, binary.BigEndian.AppendUint32(nil, endSession))
			return
		}
	}
}

// carry reads one socket until it or the session ends. Heard says whether anything came over it.
func (c *channel) carry(ctx context.Context, socket *tunnel.Socket, local io.Writer) (heard bool, _ error) {
	var writers sync.WaitGroup
	defer writers.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(ctx, socket.Cut)
	writers.Go(func() {
		if err := c.out.send(ctx, socket); err != nil {
			cancel(err)
		}
	})
	// If reading waited for a write, a relay that is itself waiting to write would never be read again.
	acks := make(chan []byte, window)
	defer close(acks)
	writers.Go(func() {
		for ack := range acks {
			socket.Write(ack)
		}
	})
	for ; !c.over; heard = true {
		raw, _, closed := socket.Read()
		if closed != nil && errors.Is(context.Cause(ctx), errNoAnswer) {
			return heard, errNoAnswer
		}
		if closed != nil {
			return heard, closed
		}
		if m, ok := parse(raw); ok {
			if err := c.receive(m, acks, local); err != nil {
				return true, err
			}
		}
	}
	return heard, nil
}

func (c *channel) receive(m message, acks chan<- []byte, local io.Writer) error {
	switch m.kind {
	case typeAck:
		var ack acknowledgement
		if json.Unmarshal(m.payload, &ack) == nil {
			c.out.acknowledge(ack.Sequence)
		}
	case typeOutput:
		if c.in.accept(m) {
			select {
			case acks <- m.acknowledgement():
			default: // the agent will send the message again
			}
		}
		for m, ok := c.in.next(); ok; m, ok = c.in.next() {
			c.handle(m, local)
		}
	case typeClosed:
		c.over = true
		return c.ending(m.payload)
	}
	return nil
}

func (c *channel) handle(m message, local io.Writer) {
	switch {
	case m.payloadType == payloadHandshakeRequest && !c.isReady:
		var response []byte
		response, c.refused = answer(m.payload)
		c.out.add(payloadHandshakeResponse, response)
	case m.payloadType == payloadHandshakeComplete && !c.isReady && c.refused == nil:
		c.isReady = true
		close(c.ready)
	case m.payloadType == payloadData && c.isReady && len(m.payload) > 0:
		_, _ = local.Write(m.payload) // it fails once the user has closed the tunnel, and take then ends it
	}
}

// ending returns the reason in a channel_closed, or nil for a normal end.
func (c *channel) ending(payload []byte) error {
	var closed struct{ Output string }
	_ = json.Unmarshal(payload, &closed) // the session is over, whatever else it says
	switch reason := strings.Join(strings.Fields(redact.Credentials(closed.Output)), " "); {
	case c.refused != nil:
		return c.refused
	case reason != "":
		return &providers.Error{Message: "the session was closed: " + reason, Hint: Advice(reason)}
	case len(c.in.held) > 0:
		return errors.New("the session was closed with some of its data still missing")
	}
	return nil
}

// Advice says what to do about something that the agent said, or "".
func Advice(said string) string {
	if strings.Contains(strings.ToLower(said), "connection refused") {
		return "check that sshd is up and listens on localhost, which is where the agent connects"
	}
	return ""
}
