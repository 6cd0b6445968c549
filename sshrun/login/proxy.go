package login

import (
	"context"
	"errors"
	"io"
	"net"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudroster/roster/sshrun"
)

// A Proxy carries a connection to a host's SSH port. It is either a program, whose stdin and stdout are the connection,
// or a tunnel that this process implements itself.
type Proxy struct {
	// Command returns the program for one connection, not yet started and with no streams set.
	Command func(ctx context.Context, user string) (*exec.Cmd, error)
	// Dial, if set, is used in place of Command.
	Dial func(ctx context.Context) (net.Conn, error)
	// Slots, if not nil, limits the connections that are open at once to its capacity. Proxies may share it.
	Slots chan struct{}

	// PassesSocket is set if the program passes a connected socket back over its stdout, and exits.
	PassesSocket bool
	// PrintsPreamble is set if the program prints its own messages on stdout before the SSH banner. The messages are
	// then kept out of the stream.
	PrintsPreamble bool
	// Transient, if set, reports whether a failure before the login should be retried.
	Transient func(error) bool
	// Explain, if set, may add to the error of a program that has failed. The error's text includes what the program
	// printed.
	Explain func(error) error
	// Ended, if set, is called after each program has ended. It receives everything that the program printed other than
	// the connection's own bytes, which may include secrets.
	Ended func(printed string)
}

// A proxyStream is a stream through a Proxy. It can report why it ended.
type proxyStream interface {
	sshrun.Stream
	// failure returns nil if the proxy did not fail by itself.
	failure() error
}

// reserve waits for a free slot. If connect succeeds, closing its stream frees the slot. Otherwise release frees it.
func (p *Proxy) reserve(ctx context.Context, user string) (connect connector, release func(), err error) {
	freeSlot := func() {}
	if p.Slots != nil {
		select {
		case p.Slots <- struct{}{}:
			freeSlot = func() { <-p.Slots }
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	streamOwnsSlot := false
	connect = func(ctx context.Context) (sshrun.Stream, error) {
		stream, err := p.open(ctx, user, freeSlot)
		if err != nil {
			return nil, p.unreachable(err)
		}
		streamOwnsSlot = true
		return stream, nil
	}
	release = func() {
		if !streamOwnsSlot {
			freeSlot()
		}
	}
	return connect, release, nil
}

func (p *Proxy) open(ctx context.Context, user string, freeSlot func()) (sshrun.Stream, error) {
	if p.Dial != nil {
		conn, err := p.Dial(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			err = timeoutError{"while its tunnel was opening"}
		}
		return &tunnel{Conn: conn, freeSlot: freeSlot}, err
	}
	cmd, err := p.Command(ctx, user)
	if err != nil {
		return nil, err
	}
	if p.PassesSocket {
		conn, err := receiveSocket(ctx, cmd)
		return &tunnel{Conn: conn, freeSlot: freeSlot}, err
	}
	return startProgram(p, cmd, freeSlot)
}

func (p *Proxy) unreachable(err error) error {
	if p.Transient != nil && p.Transient(err) {
		err = retryableError{err}
	}
	return &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonGateway, Err: err}
}

// A tunnel is what a Proxy's Dial returned, or its program passed, as a Stream.
type tunnel struct {
	net.Conn
	freeSlot func()
	closing  atomic.Bool
	once     sync.Once
	failed   atomic.Pointer[error]
}

func (t *tunnel) Read(b []byte) (int, error) {
	n, err := t.Conn.Read(b)
	if err != nil && t.closing.Load() {
		err = io.EOF
	}
	return n, t.recordFailure(err)
}

func (t *tunnel) Write(b []byte) (int, error) {
	n, err := t.Conn.Write(b)
	return n, t.recordFailure(err)
}

// recordFailure keeps the first error that is not a normal end of the stream, and returns err unchanged.
func (t *tunnel) recordFailure(err error) error {
	if err != nil && !t.closing.Load() && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrClosedPipe) {
		t.failed.CompareAndSwap(nil, &err)
	}
	return err
}

func (t *tunnel) failure() error {
	if err := t.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// CloseWrite closes the whole tunnel, since no tunnel supports half-close. It waits a moment, so that the host's last
// bytes can still be read.
func (t *tunnel) CloseWrite() error {
	time.AfterFunc(programGrace, func() { _ = t.Close() })
	return nil
}

func (t *tunnel) Close() (err error) {
	t.once.Do(func() {
		defer t.freeSlot()
		t.closing.Store(true)
		err = t.Conn.Close()
	})
	return err
}
