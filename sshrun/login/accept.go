package login

import (
	"context"
	"errors"
	"net"

	"golang.org/x/crypto/ssh"
)

// AcceptKey pins the host key that t presents, in place of any other pinned key, and reports whether the pin is new. It
// does not log in to t. It refuses a key that known_hosts revokes.
func (d *Dialer) AcceptKey(ctx context.Context, t *Target) (key ssh.PublicKey, isNew bool, err error) {
	attempt := func(ctx context.Context, open opener) (ssh.PublicKey, error) {
		return fetchHostKey(ctx, t, open, d.Pins.Algorithms(t.hostKeyInfo(), t.Algorithms.hostKeys()))
	}
	presented, err := withRetries(ctx, d, t, t.firstUser(), attempt)
	if err != nil {
		return nil, false, err
	}
	return d.Pins.Accept(ctx, t.hostKeyInfo(), presented)
}

// fetchHostKey returns the host's key. It ends the handshake as soon as the host has proved that it holds the key.
func fetchHostKey(ctx context.Context, t *Target, open opener, algorithms []string) (presented ssh.PublicKey, _ error) {
	config, err := t.Algorithms.clientConfig(algorithms)
	if err != nil {
		return nil, err
	}
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		presented = key
		return errors.New("only the key is wanted")
	}
	l, err := open(ctx)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	defer context.AfterFunc(ctx, func() { l.Close() })()
	_, _, _, err = ssh.NewClientConn(l, t.hostPort(), config)
	switch {
	case presented != nil:
		return presented, nil
	case ctx.Err() != nil:
		return nil, timeoutError{}
	}
	return nil, handshakeError(t, l, new(authSequence), err)
}
