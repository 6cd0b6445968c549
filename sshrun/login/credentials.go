package login

import (
	"context"
	"slices"

	"golang.org/x/crypto/ssh"
)

// Credentials are what a login offers, in this order.
type Credentials struct {
	Keys     []Key
	Password string
	// Unusable describes keys that could not be offered, for the message of a refused login.
	Unusable []string

	// renew, if set, returns the credentials as they are now, because a certificate may be replaced during a long run.
	renew func() Credentials
}

func (c Credentials) isEmpty() bool { return len(c.Keys) == 0 && c.Password == "" }

func (c Credentials) current() Credentials {
	if c.renew == nil {
		return c
	}
	return c.renew()
}

// After returns credentials that offer the given keys first.
func (c Credentials) After(keys []Key) Credentials {
	if len(keys) == 0 {
		return c
	}
	joined := c
	joined.Keys = slices.Concat(keys, c.Keys)
	if c.renew != nil {
		joined.renew = func() Credentials { return c.renew().After(keys) }
	}
	return joined
}

// A Key is a private key, and what to call it in messages.
type Key struct {
	ssh.Signer
	Label string
	// Load, if set, is called just before the key is offered, and returns its Signer.
	Load func(ctx context.Context, user string) (ssh.Signer, error)
}

// certificate returns the key's certificate, or nil.
func (k Key) certificate() *ssh.Certificate {
	if !isCertificate(k.PublicKey().Type()) {
		return nil
	}
	parsed, _ := ssh.ParsePublicKey(k.PublicKey().Marshal()) // an agent's key is not parsed yet
	cert, _ := parsed.(*ssh.Certificate)
	return cert
}
