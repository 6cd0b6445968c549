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

// A Proxy is a program whose stdin and stdout lead to a host's SSH port, or a tunnel that this process speaks itself.
type Proxy struct {
	// Command returns the program for one connection, not yet started and with no streams set.
	Command func(ctx context.Context, user string) (*exec.Cmd, error)
	// Dial, if set, is used in place of Command.
	Dial func(ctx context.Context) (net.Conn, error)
	// Slots, if not nil, limits the connections that are open at once to its capacity. Proxies may share it.
	Slots chan struct{}

	// PrintsPreamble is set if the program prints words of its own on stdout before SSH's greeting.
	// They are then kept out of the stream.
	PrintsPreamble bool
	// Transient, if set, reports whether a failure before the login is worth another try.
	Transient func(error) bool
	// Explain, if set, may add to the error of a program that has failed. The error's text holds what it printed.
	Explain func(error) error
	// Ended, if set, follows each program, with what that printed besides the connection's own bytes.
	// That may hold secrets.
	Ended func(printed string)
}

// A proxied stream can say why it ended.
type proxied interface {
	sshrun.Stream
	// failure returns nil if the proxy did not give up by itself.
	failure() error
}

// reserve waits for a slot. The stream that connect returns takes it over; otherwise release frees it.
func (p *Proxy) reserve(ctx context.Context, user string) (connect func(context.Context) (sshrun.Stream, error), release func(), err error) {
	free := func() {}
	if p.Slots != nil {
		select {
		case p.Slots <- struct{}{}:
			free = func() { <-p.Slots }
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	taken := false
	connect = func(ctx context.Context) (sshrun.Stream, error) {
		stream, err := p.open(ctx, user, free)
		if err != nil {
			return nil, p.unreachable(err)
		}
		taken = true
		return stream, nil
	}
	return connect, func() {
		if !taken {
			free()
		}
	}, nil
}

func (p *Proxy) open(ctx context.Context, user string, free func()) (sshrun.Stream, error) {
	if p.Dial != nil {
		conn, err := p.Dial(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			err = stall{"while its tunnel was opening"}
		}
		return &tunnel{Conn: conn, free: free}, err
	}
	cmd, err := p.Command(ctx, user)
	if err != nil {
		return nil, err
	}
	return startProgram(p, cmd, free)
}

func (p *Proxy) unreachable(err error) error {
	if p.Transient != nil && p.Transient(err) {
		err = dropped{err}
	}
	return &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonGateway, Err: err}
}

// A tunnel is what a Proxy's Dial returned, as a Stream.
type tunnel struct {
	net.Conn
	free    func()
	closing atomic.Bool
	once    sync.Once
	failed  atomic.Pointer[error]
}

func (t *tunnel) Read(b []byte) (int, error) {
	n, err := t.Conn.Read(b)
	if err != nil && t.closing.Load() {
		err = io.EOF
	}
	return n, t.note(err)
}

func (t *tunnel) Write(b []byte) (int, error) {
	n, err := t.Conn.Write(b)
	return n, t.note(err)
}

func (t *tunnel) note(err error) error {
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

// CloseWrite closes the whole tunnel, since none has a half-close. It leaves a moment for the host's last words.
func (t *tunnel) CloseWrite() error {
	time.AfterFunc(programGrace, func() { _ = t.Close() })
	return nil
}

func (t *tunnel) Close() (err error) {
	t.once.Do(func() {
		defer t.free()
		t.closing.Store(true)
		err = t.Conn.Close()
	})
	return err
}
