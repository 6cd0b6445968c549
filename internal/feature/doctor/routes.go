package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// checkReach reports the hosts that cannot be reached as they are configured, and returns the others.
func (d *Doctor) checkReach(hosts []*roster.Host) (reachable []*roster.Host) {
	problem := func(h *roster.Host) error {
		if h.Problem != "" {
			return errors.New(h.Problem)
		}
		if h.Instance == nil {
			return nil
		}
		return d.offers(h.Instance.Driver, h.Route.Tunnel)
	}
	for _, same := range alike(hosts, func(h *roster.Host) string { return fmt.Sprint(problem(h)) }) {
		if err := problem(same[0]); err != nil {
			d.Report(Verdict("route", names(same), "", err, "see roster explain "+same[0].Name))
		} else {
			reachable = same
		}
	}
	return reachable
}

// A tunnelKey is the key by which hosts are grouped for the check of permissions:
// if one host's tunnel would open, so would those of the others.
type tunnelKey struct {
	roster.Source
	kind, network string
}

// checkTunnels checks the programs and the permissions of the hosts' tunnels, and opens none.
func (d *Doctor) checkTunnels(ctx context.Context, hosts []*roster.Host) {
	hosts = slices.DeleteFunc(roster.WithJumps(hosts), func(h *roster.Host) bool { return d.tunnelOf(h) == nil })
	for _, same := range alike(hosts, func(h *roster.Host) [2]string { return [2]string{h.Route.Tunnel, h.TunnelClient} }) {
		d.Report(checkClient(same[0], *d.tunnelOf(same[0])))
	}
	each(ctx, d, alike(hosts, func(h *roster.Host) tunnelKey {
		if d.tunnelOf(h).Check == nil { // this kind has no read-only check, so its hosts share one line of the report
			return tunnelKey{kind: h.Route.Tunnel}
		}
		return tunnelKey{Source: h.Source, kind: h.Route.Tunnel, network: h.Instance.Network}
	}), func(same []*roster.Host) []Check { return []Check{d.checkPermission(ctx, same)} })
}

// tunnelOf returns a host's tunnel, or nil if it has none that its cloud offers.
func (d *Doctor) tunnelOf(h *roster.Host) *providers.Tunnel {
	if h.Route.Tunnel == "" {
		return nil
	}
	provider, _ := d.Fleet.Provider(h) // the route's own check reports a host that has none
	tunneler, ok := provider.(providers.Tunneler)
	if !ok {
		return nil
	}
	tunnel, err := tunneler.Tunnel(h.Route.Tunnel, *h.Instance, cmp.Or(h.Port, 22))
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
	switch {
	case connect.ClientFor(h, tunnel, installed) == roster.TunnelBuiltin:
		return Check{"programs", "tunnel " + h.Route.Tunnel, OK, "the built-in client needs none", ""}
	case len(missing) > 0:
		return Check{"programs", "tunnel " + h.Route.Tunnel, Failed, "not on PATH: " + strings.Join(missing, ", "), "install what is missing, or set tunnel_client: builtin"}
	}
	return Check{"programs", "tunnel " + h.Route.Tunnel, OK, "uses " + strings.Join(tunnel.Needs, " and "), ""}
}

func (d *Doctor) checkPermission(ctx context.Context, hosts []*roster.Host) Check {
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	tunnel := d.tunnelOf(hosts[0])
	subject := hosts[0].Route.Tunnel + " to " + names(hosts)
	if tunnel.Check != nil {
		if detail, err := tunnel.Check(ctx); detail != "" || err != nil {
			return Verdict("tunnel", subject, detail, err, tryAgain)
		}
	}
	instead := "with a target, doctor opens one"
	if d.Routes {
		instead = "the route's check opens one"
	}
	return Check{"tunnel", subject, Skipped, "no read shows " + tunnel.Permission + "; " + instead, ""}
}

// checkRoutes follows the route of one host of each kind: hosts of a kind are
// reached, and logged in to, in the same way.
func (d *Doctor) checkRoutes(ctx context.Context, hosts []*roster.Host) {
	each(ctx, d, alike(hosts, func(h *roster.Host) string {
		place := h.Fact("network")
		if h.Instance == nil { // nothing says that two machines are near each other
			place = []string{h.Name}
		}
		public := slices.Contains(h.Fact("public_ip"), h.Address)
		return fmt.Sprintf("%v %q %t %q %q %q %q %q %d %t %q", h.Source, place, public, h.Route, roster.Names(h.Jumps), h.TunnelClient,
			h.Users(), h.PrivateKey, h.Port, h.InstanceConnect, h.SSHOptions)
	}), func(same []*roster.Host) []Check { return d.checkRoute(ctx, same) })
}

func (d *Doctor) checkRoute(ctx context.Context, same []*roster.Host) (checks []Check) {
	h := same[0]
	subject := same[0].Name
	if len(same) > 1 {
		subject += fmt.Sprintf(" (and %d alike)", len(same)-1)
	}
	hops, err := d.Fleet.Trace(ctx, h)
	if err != nil {
		return []Check{Verdict("route", subject, "", err, "see roster explain "+h.Name)}
	}
	for i, hop := range hops {
		t := hop.Target
		step := fmt.Sprintf("%s, hop %d, %s", subject, i+1, hop.Target.Name)
		if len(hops) == 1 && t.Name == h.Name {
			step = subject
		}
		way := "at " + t.Address
		if t.Proxy != nil {
			way = "through its tunnel or proxy"
		}
		c := Verdict("route", step, "logged in as "+strings.Join(t.Users, " or ")+" "+way, hop.Err, "see roster explain "+h.Name)
		if hop.Err == nil && !hop.LoggedIn {
			c.Status = Skipped
			c.Detail = "sshd answers " + way + "; a login would push a key, so roster ping must show the rest"
		}
		checks = append(checks, c)
	}
	return checks
}
