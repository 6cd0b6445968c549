// Package tunnel holds what the clouds' tunnel protocols share: a WebSocket to a relay, and a net.Conn to give to
// the user. Each protocol is a package beneath it. None of them knows an SDK: signing and API calls are passed in.
package tunnel

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/cloudroster/roster/providers"
)

// Grace is how long a tunnel that is closed may take to send what it has left, and to say goodbye.
const Grace = 3 * time.Second

// A Protocol carries one tunnel until it ends, and returns why, or nil if the other side closed it.
//
// It reads what there is to send from local, and writes there what it receives. Both block, which bounds
// every buffer. Reading gives io.EOF once the tunnel's user has closed it, and ctx ends [Grace] after that.
type Protocol func(ctx context.Context, local io.ReadWriter) error

// A Conn is the user's end of a tunnel.
type Conn struct {
	net.Conn
	abort func()
	// ended is closed once the protocol has returned err, and tidied once the clean-up has returned leftover.
	ended, tidied chan struct{}
	err, leftover error
}

// Start runs a protocol in the background. Tidy, if not nil, follows it, and its error is that of Close.
func Start(protocol Protocol, tidy func() error) *Conn {
	user, local := net.Pipe()
	ctx, abort := context.WithCancel(context.Background())
	c := &Conn{Conn: user, abort: abort, ended: make(chan struct{}), tidied: make(chan struct{})}
	go func() {
		c.err = protocol(ctx, local)
		abort()
		close(c.ended)
		local.Close()
		if tidy != nil {
			c.leftover = tidy()
		}
		close(c.tidied)
	}()
	return c
}

// Await waits for a protocol's own handshake, which closes ready. If that fails, the tunnel is closed.
func (c *Conn) Await(ctx context.Context, ready <-chan struct{}) (net.Conn, error) {
	select {
	case <-ready:
		return c, nil
	case <-c.ended:
		return nil, WithLeftover(cmp.Or[error](c.err, &providers.Error{Message: "the tunnel closed as it opened", Kind: providers.ErrTransient}), c.Close())
	case <-ctx.Done():
		c.abort()
		return nil, WithLeftover(ctx.Err(), c.Close())
	}
}

// WithLeftover adds a failure to clean up, such as a session that stays open, to the error of a dial.
// Leftover may be nil.
func WithLeftover(err, leftover error) error {
	if leftover == nil {
		return err
	}
	return fmt.Errorf("%w; and %s", err, leftover.Error())
}

func (c *Conn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	return n, c.explain(err)
}

func (c *Conn) Write(b []byte) (int, error) {
	n, err := c.Conn.Write(b)
	return n, c.explain(err)
}

// explain gives the reason why the tunnel ended in place of the pipe's own error.
func (c *Conn) explain(err error) error {
	select {
	case <-c.ended:
		if err != nil && c.err != nil {
			return c.err
		}
	default:
	}
	return err
}

// Close returns once the protocol has ended.
func (c *Conn) Close() error {
	_ = c.Conn.Close()
	defer time.AfterFunc(Grace, c.abort).Stop()
	<-c.tidied
	return c.leftover
}

// A Signal wakes one goroutine, now or when it next waits.
type Signal chan struct{}

// NewSignal returns one that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// RedialTimeout bounds each try to replace a socket that was lost.
const RedialTimeout = 30 * time.Second
