package connect

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/paths"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

func (c *Connector) hostTarget(ctx context.Context, h *roster.Host) (*sshrun.Target, error) {
	if t := c.byHost[h]; t != nil {
		return t, nil
	}
	e := &endpoint{
		Target:   sshrun.Target{Name: h.Name, Address: h.Address, Port: h.Port, Users: h.Users()},
		identity: sshrun.Identity{Password: cmp.Or(c.Password, string(h.Password)), Passphrase: string(h.KeyPassphrase)},
		route:    h.Route, routeSet: h.RouteIsSet(), sshConfig: h.SSHConfig,
	}
	e.identity.NoAgent = h.Salt.Get("identities_only").True()
	if h.PrivateKey != "" && h.PrivateKey != roster.AgentOnly {
		e.identity.Files = []string{h.PrivateKey}
	}
	if c.OwnTimeouts {
		e.ConnectTimeout = h.ConnectTimeout
	}
	for _, key := range e.applyOptions(h.SSHOptions) {
		if !slices.Contains(c.ignored, key) {
			c.ignored = append(c.ignored, key)
		}
	}
	for _, jump := range h.Jumps {
		t, err := c.hostTarget(ctx, jump)
		if err != nil {
			return nil, fmt.Errorf("jump host %s: %w", jump.Name, err)
		}
		e.Jumps = append(e.Jumps, t)
	}
	if h.Instance != nil {
		if err := c.useCloud(e, h); err != nil {
			return nil, err
		}
	}
	t, err := c.finish(ctx, e, 0)
	c.byHost[h] = t
	return t, err
}

// finish fills what is still unset, from ~/.ssh/config and then as ssh would.
func (c *Connector) finish(ctx context.Context, e *endpoint, depth int) (*sshrun.Target, error) {
	alias := e.Address
	if e.sshConfig {
		if err := c.sshConfig.fill(ctx, e); err != nil {
			return nil, err
		}
	}
	if len(e.Users) == 0 {
		e.Users = []string{localUser()}
	}
	if len(e.identity.Files) == 0 {
		e.identity.Optional = slices.Concat(defaultKeys(), e.identity.Optional)
	}
	e.Trust.Policy = cmp.Or(c.Policy, e.Trust.Policy)
	var err error
	if e.Trust.KnownHosts, err = c.loadKnownHosts(e.knownHosts); err != nil {
		return nil, err
	}
	t := new(e.Target)
	switch {
	case e.route.ProxyCommand != "":
		t.Proxy = commandProxy(e.route.ProxyCommand, alias, t)
	case len(e.route.Gateways) > 0:
		gateway, err := c.gatewayTarget(ctx, e.route.Gateways, e.identity.Files, depth+1)
		if err != nil {
			return nil, err
		}
		t.Jumps = []*sshrun.Target{gateway}
	}
	c.unloaded = append(c.unloaded, pendingKeys{t, e.identity})
	return t, nil
}

// gatewayTarget returns the last gateway of a chain, the same one for all who use that chain.
// Spare keys, those of the first host behind it, are offered if it has none of its own.
func (c *Connector) gatewayTarget(ctx context.Context, chain []roster.Gateway, spare []string, depth int) (*sshrun.Target, error) {
	id := fmt.Sprintf("%#v", chain)
	if t := c.byChain[id]; t != nil {
		return t, nil
	}
	g, earlier := chain[len(chain)-1], chain[:len(chain)-1]
	if depth > 20 {
		return nil, fmt.Errorf("the jump hosts form a loop at %s; check ProxyJump in ~/.ssh/config", g.Host)
	}
	e := &endpoint{
		Target:   sshrun.Target{Name: g.String(), Address: g.Host, Port: g.Port, Trust: sshrun.Trust{InstanceID: g.InstanceID}},
		identity: sshrun.Identity{Optional: spare},
		route:    roster.Route{Gateways: earlier, ProxyCommand: g.ProxyCommand}, sshConfig: g.InstanceID == "",
	}
	e.routeSet = !e.route.Direct()
	if g.User != "" {
		e.Users = []string{g.User}
	}
	if g.PrivateKey != "" {
		e.identity = sshrun.Identity{Files: []string{g.PrivateKey}}
	}
	t, err := c.finish(ctx, e, depth)
	c.byChain[id] = t
	return t, err
}

func (c *Connector) loadKnownHosts(extra []string) (*sshrun.KnownHosts, error) {
	id := strings.Join(extra, "\x00")
	if known := c.knownHosts[id]; known != nil {
		return known, nil
	}
	known, err := sshrun.LoadKnownHosts(append([]string{sshFile("known_hosts"), sshFile("known_hosts2"), "/etc/ssh/ssh_known_hosts"}, extra...)...)
	c.knownHosts[id] = known
	return known, err
}

func sshFile(name string) string { return paths.Abs("~/.ssh/" + name) }

func defaultKeys() []string {
	return []string{sshFile("id_ed25519"), sshFile("id_ecdsa"), sshFile("id_rsa")}
}

func localUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return os.Getenv("USER")
}
