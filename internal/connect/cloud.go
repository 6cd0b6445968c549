package connect

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/paced"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// useCloud gives an instance's target whatever its provider can do for it.
func (p *planner) useCloud(e *endpoint, h *roster.Host) error {
	in := h.Instance
	e.Trust.InstanceID = in.ID
	account, unknown := p.Account(h.Source) // a host from a roster file has none
	provider := account.Provider
	if publisher, ok := provider.(providers.HostKeyPublisher); ok {
		e.Trust.Published = func(ctx context.Context) ([]ssh.PublicKey, error) { return PublishedKeys(ctx, publisher, in) }
	}
	if adviser, ok := provider.(providers.LoginAdviser); ok {
		e.Advice = func(ctx context.Context) string { return adviser.LoginAdvice(ctx, *in) }
	}
	if pusher, ok := provider.(providers.KeyPusher); ok && h.InstanceConnect {
		key, err := p.pushedKey()
		if err != nil {
			return err
		}
		e.Credentials.Keys = []sshrun.Key{*key}
		e.BeforeLogin = func(ctx context.Context, user string) error {
			if err := pusher.PushKey(paced.Mark(ctx), *in, user, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))); err != nil {
				return fmt.Errorf("pushing a key: %w", err)
			}
			return nil
		}
	}
	if kind := h.Route.Tunnel; kind != "" {
		if err := cmp.Or(unknown, p.useTunnel(e, h, provider)); err != nil {
			return fmt.Errorf("tunnel %s: %w", kind, err)
		}
	}
	if e.Pacer == nil && e.BeforeLogin != nil {
		e.Pacer = p.pacerFor(h, 0)
	}
	return nil
}

// pushedKey returns the key to push to instances. It exists only in memory.
func (c *Connector) pushedKey() (*sshrun.Key, error) {
	if c.pushed == nil {
		_, private, err := ed25519.GenerateKey(nil)
		if err != nil {
			return nil, err
		}
		signer, err := ssh.NewSignerFromKey(private)
		if err != nil {
			return nil, err
		}
		c.pushed = &sshrun.Key{Signer: signer, Label: "the key pushed for instance_connect"}
	}
	return c.pushed, nil
}

// PublishedKeys returns the valid host keys among those that an instance published.
func PublishedKeys(ctx context.Context, p providers.HostKeyPublisher, in *providers.Instance) ([]ssh.PublicKey, error) {
	lines, err := p.HostKeys(ctx, *in)
	var keys []ssh.PublicKey
	for _, line := range lines {
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil && strings.HasPrefix(line, key.Type()+" ") {
			keys = append(keys, key)
		}
	}
	return keys, err
}
