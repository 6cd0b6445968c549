package connect

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/login"
)

// A targetKey holds all that decides which machine a login reaches, and as whom.
// Hosts with one key can use one connection, even if they come from different listings.
type targetKey struct {
	roster.Identity
	login string
}

func (p *planner) hostTarget(ctx context.Context, h *roster.Host) (*login.Target, error) {
	if t := p.byHost[h]; t != nil {
		return t, nil
	}
	details := fmt.Appendf(nil, "%q %d %q %q %q %q %q", h.Address, h.Port, h.Users(), h.PrivateKey, string(h.Password), h.SSHOptions, h.Route)
	var jumps []*login.Target
	for _, jump := range p.ways.jumpsOf(h) {
		t, err := p.hostTarget(ctx, jump)
		if err != nil {
			return nil, fmt.Errorf("jump host %s: %w", jump.Name, err)
		}
		jumps = append(jumps, t)
		details = fmt.Appendf(details, " %p", t)
	}
	key := targetKey{h.Identity(), string(details)}
	if p.targets[key] == nil {
		t, err := p.newTarget(ctx, h, jumps)
		if err != nil {
			return nil, err
		}
		p.targets[key] = t
	}
	p.byHost[h] = p.targets[key]
	return p.byHost[h], nil
}

func (p *planner) newTarget(ctx context.Context, h *roster.Host, jumps []*login.Target) (*login.Target, error) {
	e := &endpoint{
		Target:   login.Target{Name: h.Name, Address: h.Address, Port: h.Port, Users: h.Users(), Raw: h.Raw, ConnectTimeout: h.ConnectTimeout, Jumps: jumps},
		identity: login.Identity{Password: string(h.Password), Passphrase: string(h.KeyPassphrase), NoAgent: h.Salt.Get("identities_only").True()},
		route:    h.Route, routeSet: h.RouteIsSet(), sshConfig: h.SSHConfig,
	}
	if h.PrivateKey != "" && h.PrivateKey != roster.AgentOnly {
		e.identity.Files = []string{h.PrivateKey}
	}
	for _, key := range e.applyOptions(h.SSHOptions) {
		if !slices.Contains(p.ignored, key) {
			p.ignored = append(p.ignored, key)
		}
	}
	p.recallUser(&e.Target, h.Identity())
	if h.Instance != nil {
		if err := p.useCloud(e, h); err != nil {
			return nil, err
		}
	}
	return p.finish(ctx, e, 0)
}

// finish fills what is still unset, from ~/.ssh/config and then as ssh would.
// Depth counts the gateways between e and the host.
func (c *Connector) finish(ctx context.Context, e *endpoint, depth int) (*login.Target, error) {
	alias := e.Address
	if e.sshConfig {
		if err := c.sshConfig.fill(ctx, e); err != nil {
			return nil, err
		}
	}
	e.Address = cmp.Or(e.hostName, e.Address)
	if len(e.Users) == 0 {
		e.Users = []string{localUser()}
	}
	lent := slices.Concat(e.identity.Files, e.identity.Preferred)
	if len(lent) == 0 {
		lent = e.identity.Optional
		e.identity.Optional = slices.Concat(defaultKeys(), lent)
	}
	e.Trust.Policy, e.ForwardAgent = cmp.Or(c.Policy, e.Trust.Policy), e.forwardedAgent()
	var err error
	e.Trust.KnownHosts, err = c.loadKnownHosts(e.knownHosts)
	if err != nil {
		return nil, err
	}
	t := new(e.Target)
	switch {
	case e.route.ProxyCommand != "":
		t.Proxy = commandProxy(e.route.ProxyCommand, alias, t)
	case len(e.route.Gateways) > 0:
		t.Jumps, err = c.gatewayTargets(ctx, e.route.Gateways, lent, depth+1)
	}
	c.keyless[t] = e.identity
	return t, err
}

func (c *Connector) loadKnownHosts(extra []string) (*hostkey.KnownHosts, error) {
	key := strings.Join(extra, "\x00")
	if known := c.knownHosts[key]; known != nil {
		return known, nil
	}
	known, err := hostkey.LoadKnownHosts(append([]string{sshFile("known_hosts"), sshFile("known_hosts2"), "/etc/ssh/ssh_known_hosts"}, extra...)...)
	c.knownHosts[key] = known
	return known, err
}

func localUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return os.Getenv("USER")
}
