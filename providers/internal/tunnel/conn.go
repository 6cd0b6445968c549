// Package tunnel holds what the clouds' tunnel protocols share: a WebSocket to the cloud's relay ([Socket]), and the
// net.Conn that the caller reads and writes ([Conn]).
//
// Each protocol is a subpackage. The protocols import no cloud SDK: the driver passes in functions that sign requests
// and make API calls.
package tunnel

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/cloudroster/roster/providers"
)

const (
	// CloseTimeout is how long a closed tunnel may take to flush its buffered data and notify the relay.
	CloseTimeout = 3 * time.Second
	// RedialTimeout limits each attempt to replace a lost socket.
	RedialTimeout = 30 * time.Second
)

// A Protocol runs one tunnel until the tunnel ends. It returns nil if the remote side closed the tunnel normally.
//
// It reads outgoing data from local, and writes incoming data to local. Both operations block, which keeps every
// buffer bounded. After the caller closes the [Conn], reading local returns io.EOF, and ctx ends [CloseTimeout] later.
type Protocol func(ctx context.Context, local io.ReadWriter) error

// A Conn is the caller's end of a tunnel.
type Conn struct {
	net.Conn
	// abort cancels the protocol's context.
	abort func()

	// protocolErr may be read once protocolDone is closed.
	protocolDone chan struct{}
	protocolErr  error

	// cleanupErr may be read once cleanupDone is closed.
	cleanupDone chan struct{}
	cleanupErr  error
}

// Start runs a protocol in the background.
// If cleanup is not nil, it runs after the protocol returns, and [Conn.Close] returns its error.
func Start(protocol Protocol, cleanup func() error) *Conn {
	callerEnd, protocolEnd := net.Pipe()
	ctx, abort := context.WithCancel(context.Background())
	c := &Conn{
		Conn:         callerEnd,
		abort:        abort,
		protocolDone: make(chan struct{}),
		cleanupDone:  make(chan struct{}),
	}
	go func() {
		c.protocolErr = protocol(ctx, protocolEnd)
		abort()
		close(c.protocolDone)
		protocolEnd.Close()
		if cleanup != nil {
			c.cleanupErr = cleanup()
		}
		close(c.cleanupDone)
	}()
	return c
}

// AwaitHandshake waits for the protocol to close ready, and then returns c.
// If the protocol or ctx ends first, it closes the tunnel and returns an error.
func (c *Conn) AwaitHandshake(ctx context.Context, ready <-chan struct{}) (net.Conn, error) {
	select {
	case <-ready:
		return c, nil
	case <-c.protocolDone:
		err := c.protocolErr
		if err == nil {
			err = &providers.Error{Message: "the tunnel closed before any data arrived", Kind: providers.ErrTransient}
		}
		return nil, WithCleanupError(err, c.Close())
	case <-ctx.Done():
		c.abort()
		return nil, WithCleanupError(ctx.Err(), c.Close())
	}
}

// WithCleanupError adds the text of a cleanup failure, such as a session that stays open, to the error of a dial.
// Only err is wrapped, so that cleanupErr cannot affect whether the dial is retried. cleanupErr may be nil.
func WithCleanupError(err, cleanupErr error) error {
	if cleanupErr == nil {
		return err
	}
	return fmt.Errorf("%w; and %s", err, cleanupErr.Error())
}

func (c *Conn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	return n, c.cause(err)
}

func (c *Conn) Write(b []byte) (int, error) {
	n, err := c.Conn.Write(b)
	return n, c.cause(err)
}

// cause replaces the pipe's error, such as io.EOF, with the protocol's error if the protocol has failed.
func (c *Conn) cause(pipeErr error) error {
	select {
	case <-c.protocolDone:
		if pipeErr != nil && c.protocolErr != nil {
			return c.protocolErr
		}
	default:
	}
	return pipeErr
}

// Close closes the tunnel, and waits for the protocol and the cleanup to finish.
func (c *Conn) Close() error {
	_ = c.Conn.Close()
	timeout := time.AfterFunc(CloseTimeout, c.abort)
	defer timeout.Stop()
	<-c.cleanupDone
	return c.cleanupErr
}

// A Signal wakes one goroutine. If no goroutine is waiting, the next one to receive from it returns at once.
type Signal chan struct{}

// NewSignal returns a Signal with no notification pending.
func NewSignal() Signal { return make(Signal, 1) }

// Notify wakes the receiver. It never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}
