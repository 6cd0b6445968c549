package sshrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
)

// A Stream is a connection whose sending half can be closed alone.
type Stream interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// route waits for what t's route needs. Release gives back anything that the opener did not take over.
func (d *Dialer) route(ctx context.Context, t *Target, user string) (open opener, release func(), err error) {
	var connect func(context.Context) (Stream, error)
	release = func() {}
	switch {
	case len(t.Jumps) > 0:
		var through *Conn
		through, err = d.jumpHost(ctx, t.Jumps)
		connect = func(ctx context.Context) (Stream, error) { return through.forward(ctx, t.hostPort()) }
	case t.Proxy != nil:
		connect, release, err = t.Proxy.reserve(ctx, user)
	default:
		connect = func(ctx context.Context) (Stream, error) { return dialTCP(ctx, t) }
	}
	return func(ctx context.Context) (*link, error) {
		// Close waits for this, so that the process does not leave a session that is half open.
		d.opening.RLock()
		defer d.opening.RUnlock()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(d.ctx, cancel)()
		if err := interrupted(d.ctx); err != nil {
			return nil, err
		}
		stream, err := connect(ctx)
		if err != nil {
			return nil, err
		}
		return d.track(stream)
	}, release, err
}

func (d *Dialer) track(stream Stream) (*link, error) {
	l := &link{Stream: stream}
	l.closed = func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.links, l)
	}
	d.mu.Lock()
	open := d.links != nil
	if open {
		d.links[l] = true
	}
	d.mu.Unlock()
	if !open {
		_ = l.Close()
		return nil, &Error{Status: Skipped, Err: ErrInterrupted}
	}
	return l, nil
}

func dialTCP(ctx context.Context, t *Target) (Stream, error) {
	// TCP keepalives are off: SSH's own also notice a hung server.
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", t.hostPort())
	if err == nil {
		return conn.(*net.TCPConn), nil
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return nil, unreachable(ReasonDNS, "%s: %s", t.Address, dns.Err)
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	} else if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
		<-ctx.Done() // the socket's timer can fire a moment before the context's
		err = stall{}
	}
	err = fmt.Errorf("%s: %w", t.hostPort(), err)
	if errors.Is(err, syscall.ECONNRESET) {
		err = dropped{err}
	}
	return nil, &Error{Unreachable, ReasonConnect, err}
}
