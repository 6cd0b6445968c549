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

// cloudAnswers holds what the clouds have said during one run about hosts that have no pin.
type cloudAnswers struct {
	// denials holds the error for each account that has refused to give published keys.
	// The key is a Source with no region.
	denials sync.Map
	// byPrivateIP is the whole fleet.
	byPrivateIP lazy.Value[map[string][]*providers.Instance]
}

// publishedIfAny looks up the keys of a host for a login that can do without them.
// So it does not wait out throttling, and after a denial it does not ask that account again.
func (c *Connector) publishedIfAny(ctx context.Context, p providers.HostKeyPublisher, h *roster.Host) ([]ssh.PublicKey, error) {
	denials := &c.answers.Load().denials
	account := roster.Source{Provider: h.Source.Provider, Account: h.Source.Account}
	if denial, denied := denials.Load(account); denied {
		return nil, denial.(error)
	}
	keys, err := PublishedKeys(paced.Mark(ctx), p, h.Instance)
	if errors.Is(err, providers.ErrDenied) {
		denials.Store(account, err)
	}
	if err != nil {
		c.Log.Debug(fmt.Sprintf("%s: its published host keys are not known: %v", h.Name, err))
	}
	return keys, err
}

// couldReachAnother reports whether the route to an instance could lead to its private address in another network.
func couldReachAnother(h *roster.Host) bool {
	isNeighbour := func(jump *roster.Host) bool { return providers.SameNetwork(h.Instance, jump.Instance) }
	if len(h.Jumps) > 0 && !slices.ContainsFunc(h.Jumps, func(jump *roster.Host) bool { return !isNeighbour(jump) }) {
		return false
	}
	return mayOverlap(h) || h.Route.Tunnel == "" && h.Address == h.Instance.PrivateDNS
}

// checkShared returns an error if one of the instances with those ids has the address of h in another network.
// h shows their key, so the login has most likely reached that instance.
func (c *Connector) checkShared(ctx context.Context, h *roster.Host, ids []string) error {
	byAddress, err := c.answers.Load().byPrivateIP.Get(ctx, func() (map[string][]*providers.Instance, error) {
		instances, err := c.Instances(ctx)
		byAddress := map[string][]*providers.Instance{}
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

// AcceptKey pins the key that t shows: see [login.Dialer.AcceptKey].
func (c *Connector) AcceptKey(ctx context.Context, t *login.Target) (key ssh.PublicKey, isNew bool, err error) {
	return c.dialer.AcceptKey(ctx, t)
}
