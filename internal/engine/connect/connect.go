// Package connect turns hosts into logins. It settles each one's route, keys and
// trust from its settings, its ssh options and ~/.ssh, and owns the connections.
package connect

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/login"
)

// Options are the same for every host.
type Options struct {
	// Account returns the cloud account that listed a source.
	Account func(roster.Source) (providers.Account, error)
	// Instances, if set, lists the whole fleet. It is called only if a new host shows another instance's key.
	Instances func(context.Context) ([]*providers.Instance, error)
	// Relist, if set, asks a source for some of its instances again.
	Relist func(context.Context, roster.Source, []*providers.Instance) ([]providers.Instance, error)
	// Store has the pins, and remembers the users that worked.
	Store *store.Store
	// Policy, if set, outranks each host's StrictHostKeyChecking.
	Policy                    hostkey.Policy
	ConnectTimeout, KeepAlive time.Duration
	// IdleFiles is how many open files may be spent on keeping connections after Release, each for its host's next job.
	IdleFiles int
	Prompt    func(question string) (string, error)
	Log       *slog.Logger
}

// A Connector holds the keys, the targets and the connections of one or more runs.
// Call Plan and LoadKeys, and then Acquire for each job. It is safe for concurrent use, and must be closed.
type Connector struct {
	Options
	dialer     *login.Dialer
	answers    atomic.Pointer[cloudAnswers]
	relistings relistings

	// planning is held while files are read and passphrases are asked for.
	planning   sync.Mutex
	keyring    login.Keyring
	sshConfig  sshConfig
	targets    map[targetKey]*login.Target
	gateways   map[string]*gateway
	knownHosts map[string]*hostkey.KnownHosts
	tunnels    map[string]chan struct{}
	pacers     map[[3]string]*pacer
	keyless    map[*login.Target]login.Identity // targets whose keys are not loaded yet
	pushed     *login.Key

	mu        sync.Mutex
	idle      map[*login.Target]*sshrun.Remote
	idleFiles int
}

// New reads the pins. It does not use the network.
func New(o Options) (*Connector, error) {
	pins, err := o.Store.Pins()
	if err != nil {
		return nil, err
	}
	c := &Connector{
		Options:    o,
		dialer:     &login.Dialer{Pins: pins, ConnectTimeout: o.ConnectTimeout, KeepAlive: o.KeepAlive},
		keyring:    login.Keyring{AgentSocket: os.Getenv("SSH_AUTH_SOCK")},
		targets:    map[targetKey]*login.Target{},
		gateways:   map[string]*gateway{},
		knownHosts: map[string]*hostkey.KnownHosts{},
		tunnels:    map[string]chan struct{}{},
		pacers:     map[[3]string]*pacer{},
		keyless:    map[*login.Target]login.Identity{},
		idle:       map[*login.Target]*sshrun.Remote{},
	}
	c.answers.Store(new(cloudAnswers))
	return c, nil
}

// Acquire returns a handle on a target, for one job alone. Two jobs never share
// a connection, because stopping one of them may end every session on it.
func (c *Connector) Acquire(t *login.Target) *sshrun.Remote {
	c.mu.Lock()
	defer c.mu.Unlock()
	remote := c.idle[t]
	if remote == nil {
		return c.dialer.Remote(t)
	}
	delete(c.idle, t)
	c.idleFiles -= OpenFiles(t)
	return remote
}

// Release gives back the handle that Acquire returned for t.
func (c *Connector) Release(t *login.Target, remote *sshrun.Remote) {
	c.mu.Lock()
	keep := c.idle[t] == nil && c.idleFiles+OpenFiles(t) <= c.IdleFiles
	if keep {
		c.idle[t] = remote
		c.idleFiles = c.idleFiles + OpenFiles(t)
	}
	c.mu.Unlock()
	if !keep {
		remote.Disconnect()
	}
}

// OpenFiles returns the most that a connection to t holds.
func OpenFiles(t *login.Target) int {
	const forAProxy = 5
	if t.Proxy != nil {
		return 1 + forAProxy
	}
	return 1
}

// Refresh readies the connector for another run: see [login.Dialer.Refresh].
func (c *Connector) Refresh() error {
	c.answers.Store(new(cloudAnswers))
	return c.dialer.Refresh()
}

// DropJumps forgets the shared connections to the jump hosts that match.
func (c *Connector) DropJumps(match func(*login.Target) bool) { c.dialer.DropJumps(match) }

// Connect follows a target's route to its SSH port, and does not log in there.
func (c *Connector) Connect(ctx context.Context, t *login.Target) (sshrun.Stream, error) {
	return c.dialer.Connect(ctx, t)
}

// Close drops every connection, ends every tunnel program and lets go of the SSH agent.
func (c *Connector) Close() {
	c.dialer.Close()
	c.planning.Lock()
	defer c.planning.Unlock()
	c.keyring.Close()
}
