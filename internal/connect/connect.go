// Package connect turns hosts into sshrun targets: it settles their routes,
// credentials and trust, from their settings, their ssh options and ~/.ssh.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/discover"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A Connector builds the targets of one run. Use it from one goroutine, and close it after the run.
type Connector struct {
	// Fleet is nil when hosts come from a file.
	Fleet *discover.Fleet
	// Policy, if set, outranks StrictHostKeyChecking.
	Policy sshrun.Policy
	// OwnTimeouts lets hosts keep their own connect timeouts.
	OwnTimeouts bool
	// Password, if set, replaces each host's own.
	Password string
	Prompt   func(question string) (string, error)
	Log      *slog.Logger

	keyring    *sshrun.Keyring
	sshConfig  sshConfig
	byHost     map[*roster.Host]*sshrun.Target
	byChain    map[string]*sshrun.Target
	knownHosts map[string]*sshrun.KnownHosts
	tunnels    map[string]chan struct{}
	unloaded   []pendingKeys
	pushed     *sshrun.Key
	ignored    []string // ssh options
}

type pendingKeys struct {
	target   *sshrun.Target
	identity sshrun.Identity
}

// Tasks returns a task for each host, with no job yet. Those known to be
// unreachable have their Err set. Call LoadKeys before dialling.
func (c *Connector) Tasks(ctx context.Context, hosts []*roster.Host) ([]sshrun.Task, error) {
	c.byHost, c.byChain = map[*roster.Host]*sshrun.Target{}, map[string]*sshrun.Target{}
	c.knownHosts, c.tunnels = map[string]*sshrun.KnownHosts{}, map[string]chan struct{}{}
	if err := c.sshConfig.prefetch(ctx, hosts, c.Log); err != nil {
		return nil, err
	}
	tasks, clashes := make([]sshrun.Task, len(hosts)), addressClashes(hosts)
	for i, h := range hosts {
		if problem := cmp.Or(h.Problem, clashes[h]); problem != "" {
			reason := sshrun.ReasonAddress
			if h.Address != "" && h.Problem != "" {
				reason = sshrun.ReasonGateway
			}
			tasks[i].Target = &sshrun.Target{Name: h.Name, Address: h.Address}
			tasks[i].Err = &sshrun.Error{Status: sshrun.Unreachable, Reason: reason, Err: errors.New(problem)}
			continue
		}
		var err error
		if tasks[i].Target, err = c.hostTarget(ctx, h); err != nil {
			return nil, fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	if len(c.ignored) > 0 {
		c.Log.Warn("direct runs ignore these ssh_options: " + strings.Join(c.ignored, ", "))
	}
	return tasks, nil
}

// LoadKeys reads the keys of every target and jump host but one, which may be
// nil. It asks for passphrases now, while no server's login timer is running.
// It returns the first error; a target whose keys failed is unreachable if dialled.
func (c *Connector) LoadKeys(except *sshrun.Target) (first error) {
	c.keyring = &sshrun.Keyring{AgentSocket: os.Getenv("SSH_AUTH_SOCK"), Prompt: c.Prompt}
	// Named keys go first, so that they are unlocked for the gateways that borrow them.
	slices.SortStableFunc(c.unloaded, func(a, b pendingKeys) int { return len(b.identity.Files) - len(a.identity.Files) })
	loaded := map[string]sshrun.Credentials{}
	for _, p := range c.unloaded {
		if p.target == except {
			continue
		}
		id := fmt.Sprintf("%#v", p.identity)
		creds, ok := loaded[id]
		if !ok {
			var err error
			if creds, err = c.keyring.Credentials(p.identity); err != nil {
				p.target.BeforeLogin = func(context.Context, string) error { return err }
				first, c.keyring.Prompt = cmp.Or(first, fmt.Errorf("%s: %w", p.target.Name, err)), nil
				continue
			}
			loaded[id] = creds
		}
		if pushed := p.target.Credentials.Keys; pushed != nil {
			creds.Keys = slices.Concat(pushed, creds.Keys)
		}
		p.target.Credentials = creds
	}
	c.unloaded = nil
	return first
}

// Close releases the SSH agent.
func (c *Connector) Close() {
	if c.keyring != nil {
		c.keyring.Close()
	}
}
