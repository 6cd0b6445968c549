package hostkey

import (
	"context"

	"golang.org/x/crypto/ssh"
)

// Algorithms returns those of the allowed algorithms to ask a host for, with those of its pinned keys first.
func (p *Pins) Algorithms(h Host, allowed []string) []string {
	pinned, _ := p.Keys(h.PinName()) // a damaged pin has no type to prefer
	return (&Verifier{pinned: pinned}).Algorithms(allowed)
}

// Accept pins the key that a host has presented, in place of any other pinned key. It returns the key that it pinned,
// and whether the pin is new. It refuses a key that known_hosts revokes.
func (p *Pins) Accept(ctx context.Context, h Host, presented ssh.PublicKey) (key ssh.PublicKey, isNew bool, err error) {
	key = plainKey(presented)
	if err := h.Trust.KnownHosts.checkRevoked(presented); err != nil {
		return nil, false, err
	}
	pinned, _ := p.Keys(h.PinName()) // a damaged pin is replaced like any other
	if hasKey(pinned, key) {
		return key, false, nil
	}
	if _, err := p.Forget(ctx, h.PinName()); err != nil {
		return nil, false, err
	}
	pinned, err = p.Add(ctx, h.PinName(), key)
	if err != nil {
		return nil, false, err
	}
	return key, true, comparePin(pinned, key)
}
