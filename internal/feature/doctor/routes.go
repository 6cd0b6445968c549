package doctor

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// checkReachable reports the hosts that cannot be reached as they are configured, and returns the others.
func (d *Doctor) checkReachable(hosts []*roster.Host) (reachable []*roster.Host) {
	problem := func(h *roster.Host) error {
		if h.Problem != "" {
			return errors.New(h.Problem)
		}
		if h.Instance == nil {
			return nil
		}
		return d.checkTunnelKind(h.Instance.Driver, h.Route.Tunnel)
	}
	for _, group := range groupBy(hosts, func(h *roster.Host) string { return fmt.Sprint(problem(h)) }) {
		if err := problem(group[0]); err != nil {
			d.Report(NewCheck("route", shortNames(group), "", err, seeExplain(group[0])))
		} else {
			reachable = group
		}
	}
	return reachable
}

func seeExplain(h *roster.Host) string { return "see roster explain " + h.Name }

// A permissionKey is equal for hosts that need the same permissions: if one host's tunnel would open, so would the
// tunnels of the others.
type permissionKey struct {
	source        roster.Source
	kind, network string
}

func (d *Doctor) permissionKeyOf(h *roster.Host) permissionKey {
	if d.tunnelOf(h).Check == nil { // this kind has no read-only check, so its hosts share one line of the report
		return permissionKey{kind: h.Route.Tunnel}
	}
	return permissionKey{source: h.Source, kind: h.Route.Tunnel, network: h.Instance.Network}
}

// A clientKey is equal for hosts whose tunnels need the same programs.
type clientKey struct{ kind, client string }

func clientKeyOf(h *roster.Host) clientKey {
	return clientKey{kind: h.Route.Tunnel, client: h.TunnelClient}
}

// checkTunnels checks the programs and the permissions that the hosts' tunnels need. It opens no tunnel.
func (d *Doctor) checkTunnels(ctx context.Context, hosts []*roster.Host) {
	hosts = slices.DeleteFunc(roster.WithJumps(hosts), func(h *roster.Host) bool { return d.tunnelOf(h) == nil })
	for _, group := range groupBy(hosts, clientKeyOf) {
		d.Report(checkClient(group[0], *d.tunnelOf(group[0])))
	}
	checkConcurrently(ctx, d, groupBy(hosts, d.permissionKeyOf), func(group []*roster.Host) []Check {
		return []Check{d.checkPermission(ctx, group)}
	})
}

// tunnelOf returns a host's tunnel, or nil if it has none that its cloud offers.
func (d *Doctor) tunnelOf(h *roster.Host) *providers.Tunnel {
	if h.Route.Tunnel == "" {
		return nil
	}
	provider, _ := d.Fleet.Provider(h) // checkRoute reports a host that has no provider
	tunneler, ok := provider.(providers.Tunneler)
	if !ok {
		return nil
	}
	tunnel, err := tunneler.Tunnel(h.Route.Tunnel, *h.Instance, netname.Port(h.Port))
	if err != nil {
		return nil
	}
	return &tunnel
}

func checkClient(h *roster.Host, tunnel providers.Tunnel) Check {
	installed := func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	}
	missing := slices.DeleteFunc(slices.Clone(tunnel.Needs), installed)
	subject := "tunnel " + h.Route.Tunnel
	switch {
	case connect.ClientFor(h, tunnel, installed) == roster.TunnelBuiltin:
		return passed("programs", subject, "the built-in client needs none")
	case len(missing) > 0:
		const fix = "install what is missing, or set tunnel_client: builtin"
		return failed("programs", subject, "not on PATH: "+strings.Join(missing, ", "), fix)
	}
	return passed("programs", subject, "uses "+strings.Join(tunnel.Needs, " and "))
}

func (d *Doctor) checkPermission(ctx context.Context, hosts []*roster.Host) Check {
	ctx, cancel := prompting.WithTimeout(ctx, d.Timeout)
	defer cancel()
	tunnel := d.tunnelOf(hosts[0])
	subject := hosts[0].Route.Tunnel + " to " + shortNames(hosts)
	if tunnel.Check != nil {
		if detail, err := tunnel.Check(ctx); detail != "" || err != nil {
			return NewCheck("tunnel", subject, detail, err, fixNetwork)
		}
	}
	instead := "with a target, doctor opens one"
	if d.Routes {
		instead = "the route's check opens one"
	}
	return skipped("tunnel", subject, "no read shows "+tunnel.Permission+"; "+instead)
}

// checkRoutes connects to one host from each group of hosts that are reached, and logged in to, in the same way.
func (d *Doctor) checkRoutes(ctx context.Context, hosts []*roster.Host) {
	checkConcurrently(ctx, d, groupBy(hosts, routeKey), func(group []*roster.Host) []Check {
		return d.checkRoute(ctx, group)
	})
}

// routeKey is equal for hosts that are reached, and logged in to, in the same way.
func routeKey(h *roster.Host) string {
	network := h.Fact("network")
	if h.Instance == nil || h.Instance.Connection != nil { // its network is unknown, so it is checked on its own
		network = []string{h.Name}
	}
	public := slices.Contains(h.Fact("public_ip"), h.Address)
	route := fmt.Sprintf("%v %q %t %q %q %q", h.Source, network, public, h.Route, roster.Names(h.Jumps), h.TunnelClient)
	login := fmt.Sprintf("%q %q %d %t %q", h.Users(), h.PrivateKey, h.Port, h.InstanceConnect, h.SSHOptions)
	return route + " " + login
}

// checkRoute connects to the first host of a group, and returns a check for each hop.
func (d *Doctor) checkRoute(ctx context.Context, group []*roster.Host) (checks []Check) {
	h := group[0]
	subject := h.Name
	if len(group) > 1 {
		subject += fmt.Sprintf(" (and %d alike)", len(group)-1)
	}
	hops, err := d.Fleet.Trace(ctx, h)
	if err != nil {
		return []Check{NewCheck("route", subject, "", err, seeExplain(h))}
	}
	for i, hop := range hops {
		t := hop.Target
		hopSubject := fmt.Sprintf("%s, hop %d, %s", subject, i+1, t.Name)
		if len(hops) == 1 && t.Name == h.Name {
			hopSubject = subject
		}
		where := "at " + t.Address
		if t.Proxy != nil {
			where = "through its tunnel or proxy"
		}
		detail := "logged in as " + strings.Join(t.Users, " or ") + " " + where
		c := NewCheck("route", hopSubject, detail, hop.Err, seeExplain(h))
		if hop.Err == nil && !hop.LoggedIn {
			c.Status = Skipped
			c.Detail = "sshd answers " + where + "; a login would push a key, so roster ping must show the rest"
		}
		checks = append(checks, c)
	}
	return checks
}
