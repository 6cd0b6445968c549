package login

import (
	"context"
	"net"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/sshrun"
)

// joinMaster returns a connection to a jump host through the ssh process that listens at its ControlPath, or nil if
// none does. That process has already logged in, perhaps with a second factor.
//
// Only a jump host is reached this way. Its host key cannot be checked here, but that of each host behind it is.
func (d *Dialer) joinMaster(ctx context.Context, t *Target) *sshrun.Conn {
	if t.ControlPath == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, d.timeoutFor(t))
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "unix", t.ControlPath)
	if err != nil {
		return nil
	}
	l, err := d.track(socket.(*net.UnixConn))
	if err != nil {
		return nil
	}
	stop := context.AfterFunc(ctx, func() { l.Close() })
	conn, channels, requests, err := ssh.NewControlClientConn(l)
	if !stop() || err != nil {
		l.Close()
		return nil
	}
	// There is no KeepAlive, because a master hangs up on a client that sends one.
	return sshrun.NewConn(ssh.NewClient(conn, channels, requests), l, sshrun.ConnOptions{RequestTimeout: d.timeoutFor(t)})
}
