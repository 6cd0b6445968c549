package connect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/internal/base/paced"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

// PublishedKeys returns the host keys that an instance has published through its cloud. Invalid keys are ignored.
func PublishedKeys(ctx context.Context, p providers.HostKeyPublisher, in *providers.Instance) ([]ssh.PublicKey, error) {
	lines, err := p.HostKeys(ctx, *in)
	var keys []ssh.PublicKey
	for _, line := range lines {
		key, _, _, _, parseErr := ssh.ParseAuthorizedKey([]byte(line))
		if parseErr == nil && strings.HasPrefix(line, key.Type()+" ") {
			keys = append(keys, key)
		}
	}
	return keys, err
}

// A cloudCache holds what the clouds have said during one run about hosts that have no pinned host key.
type cloudCache struct {
	// denials holds the error of each account that has denied access to published keys.
	// The map's key is a roster.Source with no region.
	denials sync.Map
	// byPrivateIP holds every instance of the fleet.
	byPrivateIP lazy.Value[instancesByIP]
}

type instancesByIP map[string][]*providers.Instance

// optionalPublishedKeys is like PublishedKeys, for a login that can proceed without the keys.
// It does not retry if the cloud throttles it, and it does not ask an account again that has denied access.
func (c *Connector) optionalPublishedKeys(
	ctx context.Context, p providers.HostKeyPublisher, h *roster.Host,
) ([]ssh.PublicKey, error) {
	denials := &c.cloudCache.Load().denials
	account := roster.Source{Provider: h.Source.Provider, Account: h.Source.Account}
	if denial, denied := denials.Load(account); denied {
		return nil, denial.(error)
	}
	keys, err := PublishedKeys(paced.Mark(ctx), p, h.Instance)
	if errors.Is(err, providers.ErrDenied) {
		denials.Store(account, err)
	}
	if err != nil {
		c.options.Log.Debug(fmt.Sprintf("%s: its published host keys are not known: %v", h.Name, err))
	}
	return keys, err
}

// couldReachAnotherNetwork reports whether the route to an instance could lead to
// a machine that has the same private address in another network.
func couldReachAnotherNetwork(h *roster.Host) bool {
	inOtherNetwork := func(jump *roster.Host) bool { return !providers.SameNetwork(h.Instance, jump.Instance) }
	if len(h.Jumps) > 0 && !slices.ContainsFunc(h.Jumps, inOtherNetwork) {
		return false
	}
	usesPrivateDNS := h.Route.Tunnel == "" && h.Address == h.Instance.PrivateDNS
	return addressMayOverlap(h) || usesPrivateDNS
}

// checkSharedKey is called when h presents a host key that is pinned to the instances with the given ids.
// It returns an error if one of them has the same private address as h in another network,
// because the login has then most likely reached that instance instead of h.
func (c *Connector) checkSharedKey(ctx context.Context, h *roster.Host, ids []string) error {
	byAddress, err := c.cloudCache.Load().byPrivateIP.Get(ctx, func() (instancesByIP, error) {
		instances, err := c.options.Instances(ctx)
		byAddress := instancesByIP{}
		for _, in := range instances {
			byAddress[in.PrivateIP] = append(byAddress[in.PrivateIP], in)
		}
		return byAddress, err
	})
	if err != nil {
		return fmt.Errorf("that key is pinned to %s, whose address cannot be looked up: %w", ids[0], err)
	}
	for _, other := range byAddress[h.Instance.PrivateIP] {
		if slices.Contains(ids, other.PinName()) && !providers.SameNetwork(h.Instance, other) {
			return fmt.Errorf("that key is pinned to %s (%s), which also has the address %s, in another network",
				escape.Line(other.Name), other.ID, h.Address)
		}
	}
	return nil
}

// AcceptKey pins the host key that t presents. See [login.Dialer.AcceptKey].
func (c *Connector) AcceptKey(ctx context.Context, t *login.Target) (key ssh.PublicKey, isNew bool, err error) {
	return c.dialer.AcceptKey(ctx, t)
}
