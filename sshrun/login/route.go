package login

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"

	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/internal/link"
)

// A connector opens the raw stream to a target: directly, through a bastion, or through a proxy.
type connector func(context.Context) (sshrun.Stream, error)

// route waits for what t's route needs: a login to its bastion, or a proxy slot.
// The caller must call release after the attempt, to free a slot that no stream has taken over.
func (d *Dialer) route(ctx context.Context, t *Target, user string) (open opener, release func(), err error) {
	var connect connector
	release = func() {}
	switch {
	case len(t.Jumps) > 0:
		var through *bastion
		through, err = d.firstBastion(ctx, t.Jumps)
		connect = func(ctx context.Context) (sshrun.Stream, error) { return through.forward(ctx, t.hostPort()) }
	case t.Proxy != nil:
		connect, release, err = t.Proxy.reserve(ctx, user)
	default:
		connect = func(ctx context.Context) (sshrun.Stream, error) { return dialTCP(ctx, t) }
	}
	open = func(ctx context.Context) (*link.Link, error) {
		// Dialer.Close waits for this lock, so that the process does not exit and leave a half-open cloud session.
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
	}
	return open, release, err
}

// track wraps a stream in a Link that Dialer.Close will close. If the Dialer is already closed, it closes the stream
// and fails.
func (d *Dialer) track(stream sshrun.Stream) (*link.Link, error) {
	var l *link.Link
	l = link.New(stream, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.links, l)
	})
	if t, isTunnel := stream.(*tunnel); isTunnel {
		l.Failure = t.failure
	}
	d.mu.Lock()
	open := d.links != nil
	if open {
		d.links[l] = true
	}
	d.mu.Unlock()
	if !open {
		_ = l.Close()
		return nil, &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}
	}
	return l, nil
}

func dialTCP(ctx context.Context, t *Target) (sshrun.Stream, error) {
	// TCP keepalives are off: SSH keepalives replace them, and also detect a hung server.
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", t.hostPort())
	if err == nil {
		return conn.(*net.TCPConn), nil
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return nil, unreachable(sshrun.ReasonDNS, "%s: %s", t.Address, dns.Err)
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	} else if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
		<-ctx.Done() // the socket's timer can fire a moment before the context's
		err = timeoutError{}
	}
	err = fmt.Errorf("%s: %w", t.hostPort(), err)
	if errors.Is(err, syscall.ECONNRESET) {
		err = retryableError{err}
	}
	return nil, &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonConnect, Err: err}
}
