package connect

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
)

// A Login is the way to one host.
type Login struct {
	Target *login.Target
	// Err is set if the host is known to be unreachable. Its Target must not be dialled then.
	Err error
}

// manyPrograms is how many tunnel programs it takes to make a run slow.
const manyPrograms = 20

// A planner makes the logins of one set of hosts.
type planner struct {
	*Connector
	byHost map[*roster.Host]*login.Target
	ways   safeWays
	// ignored are the keys of the ssh options that direct runs do not honour.
	ignored []string
	// programs says which are on PATH, and vendorTunnels counts the hosts that use one in place of a built-in client.
	programs      map[string]bool
	vendorTunnels int
}

// Plan returns a login for each host. It reads no private key and dials nothing.
func (c *Connector) Plan(ctx context.Context, hosts []*roster.Host) ([]Login, error) {
	c.planning.Lock()
	defer c.planning.Unlock()
	if err := c.sshConfig.prefetch(ctx, hosts); err != nil {
		return nil, err
	}
	p := &planner{Connector: c, byHost: map[*roster.Host]*login.Target{}, ways: findSafeWays(hosts), programs: map[string]bool{}}
	logins := make([]Login, len(hosts))
	for i, h := range hosts {
		var err error
		logins[i], err = p.login(ctx, h)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	if len(p.ignored) > 0 {
		c.Log.Warn("direct runs ignore these ssh_options: " + strings.Join(p.ignored, ", "))
	}
	if p.vendorTunnels > manyPrograms {
		c.Log.Warn(fmt.Sprintf("%d hosts each start a vendor's tunnel program; tunnel_client: builtin needs none, and is much faster", p.vendorTunnels))
	}
	return logins, nil
}

func (p *planner) login(ctx context.Context, h *roster.Host) (Login, error) {
	unreachable := func(reason sshrun.Reason, problem error) (Login, error) {
		err := &sshrun.Error{Status: sshrun.Unreachable, Reason: reason, Err: problem}
		return Login{&login.Target{Name: h.Name, Address: h.Address}, err}, nil
	}
	switch {
	case h.Absent:
		return unreachable(sshrun.ReasonAddress, fmt.Errorf("%w: %s", cause.ErrAbsent, h.Problem))
	case h.Problem != "" && h.Address != "":
		return unreachable(sshrun.ReasonGateway, errors.New(h.Problem))
	case h.Problem != "":
		return unreachable(sshrun.ReasonAddress, errors.New(h.Problem))
	case p.ways.problems[h] != "":
		return unreachable(sshrun.ReasonAddress, errors.New(p.ways.problems[h]))
	}
	t, err := p.hostTarget(ctx, h)
	return Login{Target: t}, err
}
