package connect

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/paced"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/sshrun/login"
)

// pushedKeys are the keys to push to instances. Each is generated on first use, and exists only in memory.
type pushedKeys struct {
	ed25519, rsa func() (ssh.Signer, error)
}

func newPushedKeys() pushedKeys {
	signerOf := func(private any, err error) (ssh.Signer, error) {
		if err != nil {
			return nil, err
		}
		return ssh.NewSignerFromKey(private)
	}
	return pushedKeys{
		ed25519: sync.OnceValues(func() (ssh.Signer, error) {
			_, private, err := ed25519.GenerateKey(nil)
			return signerOf(private, err)
		}),
		// EC2 Instance Connect takes 2,048 or 4,096 bits.
		rsa: sync.OnceValues(func() (ssh.Signer, error) { return signerOf(rsa.GenerateKey(rand.Reader, 2048)) }),
	}
}

// addKeyPush makes each login first push a temporary key to the instance, as EC2 Instance Connect requires.
// A host in FIPS mode refuses Ed25519, so an RSA key is pushed too if the first key is refused.
func (c *Connector) addKeyPush(e *endpoint, instance *providers.Instance, pusher providers.KeyPusher) {
	push := func(ctx context.Context, user string, generate func() (ssh.Signer, error)) (ssh.Signer, error) {
		signer, err := generate()
		if err != nil {
			return nil, err
		}
		authorizedKey := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
		if err := pusher.PushKey(paced.Mark(ctx), *instance, user, authorizedKey); err != nil {
			return nil, fmt.Errorf("pushing a key: %w", err)
		}
		return signer, nil
	}
	e.target.BeforeLogin = func(ctx context.Context, user string) error {
		_, err := push(ctx, user, c.pushedKeys.ed25519)
		return err
	}
	e.target.Credentials.Keys = []login.Key{
		{
			Label: "the key pushed for instance_connect",
			Load:  func(context.Context, string) (ssh.Signer, error) { return c.pushedKeys.ed25519() },
		},
		{
			Label: "a pushed RSA key",
			Load:  func(ctx context.Context, user string) (ssh.Signer, error) { return push(ctx, user, c.pushedKeys.rsa) },
		},
	}
}
