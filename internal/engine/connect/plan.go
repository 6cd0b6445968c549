package connect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
)

// A Login says how to log in to one host.
type Login struct {
	Target *login.Target
	// Err is set if the host is known to be unreachable. The Target must not be dialed then.
	Err error
}

// slowVendorTunnels is the number of vendor tunnel programs above which a run is slow enough to deserve a warning.
const slowVendorTunnels = 20

// A planner holds the state of one call of Plan.
type planner struct {
	connector *Connector
	targets   map[*roster.Host]*login.Target
	routes    safeRoutes
	// onPath caches whether each tunnel program is installed.
	onPath map[string]bool
	// vendorTunnels counts the hosts that use a vendor's tunnel program although there is a built-in client.
	vendorTunnels int
}

// Plan returns a login for each host. It reads no private key and dials nothing.
func (c *Connector) Plan(ctx context.Context, hosts []*roster.Host) ([]Login, error) {
	c.planMu.Lock()
	defer c.planMu.Unlock()
	if err := c.sshConfig.prefetch(ctx, hosts); err != nil {
		return nil, err
	}
	p := &planner{
		connector: c,
		targets:   map[*roster.Host]*login.Target{},
		routes:    findSafeRoutes(hosts),
		onPath:    map[string]bool{},
	}
	logins := make([]Login, len(hosts))
	for i, h := range hosts {
		var err error
		logins[i], err = p.login(ctx, h)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	c.warnIgnored("these ssh_options", &c.ignoredOptions)
	c.warnIgnored("these options of ~/.ssh/config", &c.ignoredInSSHConfig)
	if p.vendorTunnels > slowVendorTunnels {
		c.options.Log.Warn(fmt.Sprintf("%d hosts each start a vendor's tunnel program; "+
			"tunnel_client: builtin needs none, and is much faster", p.vendorTunnels))
	}
	return logins, nil
}

// warnIgnored names each of some options once, and forgets them.
func (c *Connector) warnIgnored(what string, names *[]string) {
	if len(*names) > 0 {
		slices.Sort(*names)
		c.options.Log.Warn("direct runs ignore " + what + ": " + strings.Join(slices.Compact(*names), ", "))
	}
	*names = nil
}

func (p *planner) login(ctx context.Context, h *roster.Host) (Login, error) {
	unreachable := func(reason sshrun.Reason, problem error) (Login, error) {
		err := &sshrun.Error{Status: sshrun.Unreachable, Reason: reason, Err: problem}
		return Login{Target: &login.Target{Name: h.Name, Address: h.Address}, Err: err}, nil
	}
	switch {
	case h.Absent:
		return unreachable(sshrun.ReasonAddress, fmt.Errorf("%w: %s", cause.ErrAbsent, h.Problem))
	case h.Problem != "" && h.Address != "":
		return unreachable(sshrun.ReasonGateway, errors.New(h.Problem))
	case h.Problem != "":
		return unreachable(sshrun.ReasonAddress, errors.New(h.Problem))
	case p.routes.problems[h] != "":
		return unreachable(sshrun.ReasonAddress, errors.New(p.routes.problems[h]))
	}
	t, err := p.hostTarget(ctx, h)
	return Login{Target: t}, err
}
