package login

import (
	"context"
	"errors"
	"net"

	"golang.org/x/crypto/ssh"
)

// AcceptKey pins the key that t shows, in place of any other pin. It does not log in there.
// It reports whether the pin is new. A key that known_hosts revokes is refused.
func (d *Dialer) AcceptKey(ctx context.Context, t *Target) (key ssh.PublicKey, isNew bool, err error) {
	shown, err := withRetries(ctx, d, t, t.firstUser(), func(ctx context.Context, open opener) (ssh.PublicKey, error) {
		return shownKey(ctx, t, open, d.Pins.Algorithms(t.hostForKeys()))
	})
	if err != nil {
		return nil, false, err
	}
	return d.Pins.Accept(ctx, t.hostForKeys(), shown)
}

// shownKey ends a handshake as soon as the host has proved that it holds its key.
func shownKey(ctx context.Context, t *Target, open opener, algorithms []string) (shown ssh.PublicKey, _ error) {
	l, err := open(ctx)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	defer context.AfterFunc(ctx, func() { l.Close() })()
	_, _, _, err = ssh.NewClientConn(l, t.hostPort(), &ssh.ClientConfig{
		HostKeyAlgorithms: algorithms,
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			shown = key
			return errors.New("only the key is wanted")
		},
	})
	switch {
	case shown != nil:
		return shown, nil
	case ctx.Err() != nil:
		return nil, stall{}
	}
	return nil, handshakeError(t, l, new(offers), err)
}
