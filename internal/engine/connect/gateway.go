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

// maxHops is longer than any real chain of gateways. It stops a loop of ProxyJump lines from recursing forever.
const maxHops = 20

// A gateway holds the login targets for the last hop of one chain of gateways.
//
// A gateway with no private key of its own is logged in to with the keys of the host behind it, and those keys
// may differ between hosts. Every host first tries the login of the first host, so that all share one connection
// if that login works. If it is refused, each host falls back to a login with its own keys.
type gateway struct {
	first  *login.Target
	byKeys map[string]*login.Target
}

// gatewayTargets returns the logins to try at the last gateway of a chain.
// inheritedKeys are the private key files of the host behind that gateway.
func (c *Connector) gatewayTargets(
	ctx context.Context, chain []roster.Gateway, inheritedKeys []string, depth int,
) ([]*login.Target, error) {
	last := chain[len(chain)-1]
	if depth > maxHops {
		return nil, fmt.Errorf("the jump hosts form a loop at %s; check ProxyJump in ~/.ssh/config", last.Host)
	}
	if last.PrivateKey != "" {
		inheritedKeys = nil
	}
	chainKey := fmt.Sprintf("%#v", chain)
	keys := fmt.Sprintf("%q", inheritedKeys)
	if c.gateways[chainKey] == nil {
		c.gateways[chainKey] = &gateway{byKeys: map[string]*login.Target{}}
	}
	g := c.gateways[chainKey]
	if g.byKeys[keys] == nil {
		t, err := c.buildTarget(ctx, gatewayEndpoint(chain, inheritedKeys), depth)
		if err != nil {
			return nil, err
		}
		g.first = cmp.Or(g.first, t)
		g.byKeys[keys] = t
	}
	return slices.Compact([]*login.Target{g.first, g.byKeys[keys]}), nil
}

func gatewayEndpoint(chain []roster.Gateway, inheritedKeys []string) *endpoint {
	g := chain[len(chain)-1]
	earlier := chain[:len(chain)-1]
	route := roster.Route{Gateways: earlier, ProxyCommand: g.ProxyCommand}
	e := &endpoint{
		target: login.Target{
			Name:    g.String(),
			Address: g.Host,
			Port:    g.Port,
			Trust:   hostkey.Trust{InstanceID: g.InstanceID},
		},
		identity:     login.Identity{Optional: inheritedKeys},
		route:        route,
		routeIsSet:   !route.Direct(),
		useSSHConfig: g.InstanceID == "",
	}
	if g.User != "" {
		e.target.Users = []string{g.User}
	}
	if g.PrivateKey != "" {
		e.identity.Files = []string{g.PrivateKey}
	}
	return e
}
