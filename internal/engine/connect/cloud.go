package connect

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/paced"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/login"
)

// useCloud gives an instance's target whatever its provider can do for it.
func (p *planner) useCloud(e *endpoint, h *roster.Host) error {
	in := h.Instance
	e.Trust.InstanceID = in.PinName()
	if in.ID != in.PinName() {
		e.Trust.FormerID = in.ID
	}
	account, unknown := p.Account(h.Source) // a host from a roster file has none
	provider := account.Provider
	if publisher, ok := provider.(providers.HostKeyPublisher); ok {
		e.Trust.Published = func(ctx context.Context) ([]ssh.PublicKey, error) {
			if e.Trust.Policy == hostkey.Strict {
				return PublishedKeys(ctx, publisher, in)
			}
			return p.publishedIfAny(ctx, publisher, h)
		}
	}
	if p.Relist != nil && !h.Listed.IsZero() {
		e.Trust.CheckAddress = func(ctx context.Context) error { return p.checkAddress(ctx, h) }
	}
	if p.Instances != nil && couldReachAnother(h) {
		e.Trust.CheckShared = func(ctx context.Context, ids []string) error { return p.checkShared(ctx, h, ids) }
	}
	if adviser, ok := provider.(providers.LoginAdviser); ok {
		e.Advice = func(ctx context.Context) string { return adviser.LoginAdvice(ctx, *in) }
	}
	if pusher, ok := provider.(providers.KeyPusher); ok && h.InstanceConnect {
		key, err := p.pushedKey()
		if err != nil {
			return err
		}
		e.Credentials.Keys = []login.Key{*key}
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
func (c *Connector) pushedKey() (*login.Key, error) {
	if c.pushed == nil {
		_, private, err := ed25519.GenerateKey(nil)
		if err != nil {
			return nil, err
		}
		signer, err := ssh.NewSignerFromKey(private)
		if err != nil {
			return nil, err
		}
		c.pushed = &login.Key{Signer: signer, Label: "the key pushed for instance_connect"}
	}
	return c.pushed, nil
}
