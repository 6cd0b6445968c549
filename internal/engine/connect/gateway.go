package connect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/login"
)

// maxHops is longer than any real chain. It ends a loop of ProxyJump lines.
const maxHops = 20

// A gateway holds the targets that lead to the last hop of one chain.
//
// A hop with no key of its own borrows those of the host behind it. All hosts
// try the first host's login there, so that they share it if it works. If it is
// refused, each falls back to a login with its own keys, just as if it were alone.
type gateway struct {
	first  *login.Target
	byKeys map[string]*login.Target
}

// gatewayTargets returns the logins to try at the end of a chain, for a host that can lend the given keys.
func (c *Connector) gatewayTargets(ctx context.Context, chain []roster.Gateway, lent []string, depth int) ([]*login.Target, error) {
	last := chain[len(chain)-1]
	if depth > maxHops {
		return nil, fmt.Errorf("the jump hosts form a loop at %s; check ProxyJump in ~/.ssh/config", last.Host)
	}
	if last.PrivateKey != "" {
		lent = nil
	}
	chainKey := fmt.Sprintf("%#v", chain)
	keys := fmt.Sprintf("%q", lent)
	if c.gateways[chainKey] == nil {
		c.gateways[chainKey] = &gateway{byKeys: map[string]*login.Target{}}
	}
	g := c.gateways[chainKey]
	if g.byKeys[keys] == nil {
		t, err := c.finish(ctx, gatewayEndpoint(chain, lent), depth)
		if err != nil {
			return nil, err
		}
		g.first = cmp.Or(g.first, t)
		g.byKeys[keys] = t
	}
	return slices.Compact([]*login.Target{g.first, g.byKeys[keys]}), nil
}

func gatewayEndpoint(chain []roster.Gateway, lent []string) *endpoint {
	g := chain[len(chain)-1]
	earlier := chain[:len(chain)-1]
	e := &endpoint{
		Target:   login.Target{Name: g.String(), Address: g.Host, Port: g.Port, Trust: hostkey.Trust{InstanceID: g.InstanceID}},
		identity: login.Identity{Optional: lent},
		route:    roster.Route{Gateways: earlier, ProxyCommand: g.ProxyCommand}, sshConfig: g.InstanceID == "",
	}
	e.routeSet = !e.route.Direct()
	if g.User != "" {
		e.Users = []string{g.User}
	}
	if g.PrivateKey != "" {
		e.identity.Files = []string{g.PrivateKey}
	}
	return e
}
