package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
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
		e.target.Explain = append(e.target.Explain, func(ctx context.Context, err error) error {
			if !errors.Is(err, sshrun.ErrLoginRefused) || sshrun.ResultOf(err).Reason != sshrun.ReasonAuth {
				return err
			}
			if advice := adviser.LoginAdvice(ctx, *instance); advice != "" {
				return fmt.Errorf("%w; %s", err, advice)
			}
			return err
		})
	}
	if pusher, ok := provider.(providers.KeyPusher); ok && h.InstanceConnect {
		c.addKeyPush(e, h.Instance, pusher)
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
