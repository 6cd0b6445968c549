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

// addCloudFeatures sets up what an instance's provider adds to a login: checks of its host key and address,
// advice after a refused login, a pushed key, and a tunnel.
func (p *planner) addCloudFeatures(e *endpoint, h *roster.Host) error {
	c := p.connector
	// A host from a roster file has no account. That is an error only if the host needs a tunnel.
	account, accountErr := c.options.Account(h.Source)
	provider := account.Provider
	c.addIdentityChecks(e, h, provider)
	if adviser, ok := provider.(providers.LoginAdviser); ok {
		instance := h.Instance
		e.target.Advice = func(ctx context.Context) string { return adviser.LoginAdvice(ctx, *instance) }
	}
	if pusher, ok := provider.(providers.KeyPusher); ok && h.InstanceConnect {
		if err := c.addKeyPush(e, h.Instance, pusher); err != nil {
			return err
		}
	}
	if kind := h.Route.Tunnel; kind != "" {
		if err := cmp.Or(accountErr, p.addTunnel(e, h, provider)); err != nil {
			return fmt.Errorf("tunnel %s: %w", kind, err)
		}
	}
	pushesKey := e.target.BeforeLogin != nil
	if pushesKey && e.target.Pacer == nil {
		e.target.Pacer = c.pacerFor(h, unknownQuota)
	}
	return nil
}

// addIdentityChecks sets up the checks that a login has reached the intended instance, and not another machine.
func (c *Connector) addIdentityChecks(e *endpoint, h *roster.Host, provider providers.Provider) {
	instance := h.Instance
	trust := &e.target.Trust
	trust.InstanceID = instance.PinName()
	if instance.ID != instance.PinName() {
		trust.FormerID = instance.ID
	}
	if publisher, ok := provider.(providers.HostKeyPublisher); ok {
		trust.Published = func(ctx context.Context) ([]ssh.PublicKey, error) {
			if trust.Policy == hostkey.Strict {
				return PublishedKeys(ctx, publisher, instance)
			}
			return c.optionalPublishedKeys(ctx, publisher, h)
		}
	}
	if c.options.Relist != nil && !h.Listed.IsZero() {
		trust.CheckAddress = func(ctx context.Context) error { return c.checkAddress(ctx, h) }
	}
	if c.options.Instances != nil && couldReachAnotherNetwork(h) {
		trust.CheckShared = func(ctx context.Context, ids []string) error { return c.checkSharedKey(ctx, h, ids) }
	}
}

// addKeyPush makes each login first push a temporary key to the instance, as EC2 Instance Connect requires.
func (c *Connector) addKeyPush(e *endpoint, instance *providers.Instance, pusher providers.KeyPusher) error {
	key, err := c.keyToPush()
	if err != nil {
		return err
	}
	e.target.Credentials.Keys = []login.Key{*key}
	e.target.BeforeLogin = func(ctx context.Context, user string) error {
		authorizedKey := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))
		if err := pusher.PushKey(paced.Mark(ctx), *instance, user, authorizedKey); err != nil {
			return fmt.Errorf("pushing a key: %w", err)
		}
		return nil
	}
	return nil
}

// keyToPush returns the key to push to instances. It is generated on first use, and exists only in memory.
func (c *Connector) keyToPush() (*login.Key, error) {
	if c.pushedKey == nil {
		_, private, err := ed25519.GenerateKey(nil)
		if err != nil {
			return nil, err
		}
		signer, err := ssh.NewSignerFromKey(private)
		if err != nil {
			return nil, err
		}
		c.pushedKey = &login.Key{Signer: signer, Label: "the key pushed for instance_connect"}
	}
	return c.pushedKey, nil
}
