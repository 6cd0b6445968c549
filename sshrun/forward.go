package sshrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/sshrun/internal/link"
)

// A Stream is a connection whose sending half can be closed alone.
type Stream = link.Stream

// ErrDropped is the error of [Conn.Dial] on a connection that has ended.
var ErrDropped = errors.New("the connection dropped")

// Dial makes the host resolve HOST:PORT and open a TCP connection to it. If the SSH connection drops, Read returns an
// error other than io.EOF, so that a truncated reply does not look complete. If the host refuses, the error wraps an
// [*ssh.OpenChannelError].
func (c *Conn) Dial(ctx context.Context, address string) (Stream, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, err
	}
	return c.dial(ctx, "tcp", address, "AllowTcpForwarding and PermitOpen")
}

// DialUnix is like [Conn.Dial], for the Unix socket at a path on the host.
func (c *Conn) DialUnix(ctx context.Context, path string) (Stream, error) {
	return c.dial(ctx, "unix", path, "AllowStreamLocalForwarding and AllowTcpForwarding")
}

// dial opens a connection from the host. settings names what in sshd_config may forbid that.
func (c *Conn) dial(ctx context.Context, network, address, settings string) (Stream, error) {
	channel, err := c.client.DialContext(ctx, network, address)
	refusal, answered := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case err == nil:
		return forwardedStream{channel.(Stream), c}, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s: no answer: %w", address, ctx.Err())
	case !answered:
		return nil, fmt.Errorf("%s: %w", address, ErrDropped)
	case refusal.Reason == ssh.ConnectionFailed && network == "unix": // OpenSSH gives no cause
		const format = "%s: the host could not connect; check that the socket exists, that this user may open it, " +
			"and the host's %s"
		return nil, errs.Reword(refusal, format, address, settings)
	case refusal.Reason == ssh.ConnectionFailed:
		return nil, errs.Reword(refusal, "%s: %s", address, strings.ToLower(refusal.Message))
	}
	const format = "the host will not forward to %s (%s); check its %s"
	return nil, errs.Reword(refusal, format, address, refusal.Reason, settings)
}

// A forwardedStream reports a dropped SSH connection as io.ErrUnexpectedEOF.
type forwardedStream struct {
	Stream
	conn *Conn
}

func (f forwardedStream) Read(p []byte) (int, error) {
	n, err := f.Stream.Read(p)
	if errors.Is(err, io.EOF) && f.conn.Dropped() {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
