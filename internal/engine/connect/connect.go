// Package connect works out how to log in to each host, and owns the connections.
//
// It decides a host's route, private keys and host key checks from the host's settings, its ssh options and ~/.ssh.
// A route may be direct, or go through a tunnel, a ProxyCommand, or a bastion. A bastion that is itself a host of the
// fleet is called a jump host. One that is known only by its address is called a gateway.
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

// Options hold the settings that are the same for every host.
type Options struct {
	// Account returns the cloud account that a source belongs to.
	Account func(roster.Source) (providers.Account, error)
	// Instances, if set, lists the whole fleet.
	// It is called only if a host with no pinned host key presents the key of another instance.
	Instances func(context.Context) ([]*providers.Instance, error)
	// Relist, if set, asks a source for the current state of some of its instances.
	Relist func(context.Context, roster.Source, []*providers.Instance) ([]providers.Instance, error)
	// Store holds the pinned host keys, and remembers which login user worked on each host.
	Store *store.Store
	// Policy, if set, overrides each host's StrictHostKeyChecking.
	Policy                    hostkey.Policy
	ConnectTimeout, KeepAlive time.Duration
	// IdleFiles is how many open files may be used for idle connections, which Release keeps for the next Acquire.
	IdleFiles int
	Prompt    func(question string) (string, error)
	Log       *slog.Logger
}

// A Connector holds the keys, the login targets and the connections of one or more runs. Call Plan and LoadKeys,
// and then Acquire for each use of a host. It is safe for concurrent use, and must be closed.
type Connector struct {
	options     Options
	dialer      *login.Dialer
	cloudCache  atomic.Pointer[cloudCache]
	relistCache relistCache

	// planMu guards the fields below. It is held while files are read and while the user is asked for passphrases.
	planMu        sync.Mutex
	keyring       login.Keyring
	sshConfig     sshConfig
	targets       map[targetKey]*login.Target
	gateways      map[string]*gateway
	knownHosts    map[string]*hostkey.KnownHosts
	tunnelSlots   map[string]chan struct{} // by the tunnel's Queue
	pacers        map[pacerKey]*pacer
	keysToLoad    map[*login.Target]login.Identity // the targets whose keys LoadKeys has not loaded yet
	startLimiters map[string]*startLimiter         // by proxy command
	pushedKeys    pushedKeys
	// ignoredOptions and ignoredInSSHConfig hold the names of ssh options that Plan has yet to warn about.
	ignoredOptions, ignoredInSSHConfig []string

	// idleMu guards the fields below.
	idleMu    sync.Mutex
	idle      map[*login.Target]*sshrun.Remote
	idleFiles int
}

// New returns a Connector, after reading the pinned host keys. It dials no host.
func New(o Options) (*Connector, error) {
	pins, err := o.Store.Pins()
	if err != nil {
		return nil, err
	}
	c := &Connector{
		options:       o,
		dialer:        &login.Dialer{Pins: pins, ConnectTimeout: o.ConnectTimeout, KeepAlive: o.KeepAlive, Prompt: o.Prompt},
		keyring:       login.Keyring{AgentSocket: os.Getenv("SSH_AUTH_SOCK")},
		targets:       map[targetKey]*login.Target{},
		gateways:      map[string]*gateway{},
		knownHosts:    map[string]*hostkey.KnownHosts{},
		tunnelSlots:   map[string]chan struct{}{},
		pacers:        map[pacerKey]*pacer{},
		startLimiters: map[string]*startLimiter{},
		pushedKeys:    newPushedKeys(),
		keysToLoad:    map[*login.Target]login.Identity{},
		idle:          map[*login.Target]*sshrun.Remote{},
	}
	c.cloudCache.Store(new(cloudCache))
	return c, nil
}

// Acquire returns a handle on a target for the caller's exclusive use. Two callers never share
// a connection, because stopping one caller's command may end every session on the connection.
func (c *Connector) Acquire(t *login.Target) *sshrun.Remote {
	c.idleMu.Lock()
	defer c.idleMu.Unlock()
	remote := c.idle[t]
	if remote == nil {
		return c.dialer.Remote(t)
	}
	delete(c.idle, t)
	c.idleFiles -= OpenFiles(t)
	return remote
}

// Release gives back the handle that Acquire returned for t. Its connection stays open if Options.IdleFiles allows,
// with a session ready for the next command.
func (c *Connector) Release(t *login.Target, remote *sshrun.Remote) {
	c.idleMu.Lock()
	keep := c.idle[t] == nil && c.idleFiles+OpenFiles(t) <= c.options.IdleFiles
	if keep {
		remote.KeepSpareSession()
		c.idle[t] = remote
		c.idleFiles += OpenFiles(t)
	}
	c.idleMu.Unlock()
	if !keep {
		remote.Disconnect()
	}
}

// OpenFiles returns the most files that a connection to t keeps open.
func OpenFiles(t *login.Target) int {
	const proxyFiles = 5
	if t.Proxy != nil {
		return 1 + proxyFiles
	}
	return 1
}

// Refresh prepares the connector for another run. It forgets what the clouds said, and calls [login.Dialer.Refresh].
func (c *Connector) Refresh() error {
	c.cloudCache.Store(new(cloudCache))
	return c.dialer.Refresh()
}

// DropJumps forgets the shared connections to the jump hosts that match.
func (c *Connector) DropJumps(match func(*login.Target) bool) { c.dialer.DropJumps(match) }

// Connect follows a target's route to its SSH port, and does not log in there.
func (c *Connector) Connect(ctx context.Context, t *login.Target) (sshrun.Stream, error) {
	return c.dialer.Connect(ctx, t)
}

// Close closes every connection, stops every tunnel program, and disconnects from the SSH agent.
func (c *Connector) Close() {
	c.dialer.Close()
	c.planMu.Lock()
	defer c.planMu.Unlock()
	c.keyring.Close()
}
