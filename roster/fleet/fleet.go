// Package fleet does roster's whole job for a Go program: it reads a config,
// asks the clouds for instances, and runs work on them over SSH.
//
// [Open] returns a [Fleet]. [Fleet.Select] turns a target, such as "web-*" or
// "tag.Role=db", into hosts. [Fleet.Run] does some [Work] on each of them, and
// yields a [Result] for each as it finishes. The roster command is built on the
// same three calls, so the config, targets, host key pins and records are all as its manual describes.
//
// A Fleet asks the clouds afresh for every selection. It may be used for many
// runs, from many goroutines, and is closed once. It prints nothing: warnings go
// to [Options].Log, and errors.Is tells [ErrConfig], [ErrTarget], [ErrDiscovery] and [ErrNoMatch] apart.
package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/internal/engine/discover"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// Options say where a fleet's hosts come from, and how to reach them. Only Drivers is usually needed.
type Options struct {
	// Drivers are the clouds that the config may name.
	Drivers []providers.Driver
	// ConfigPath is a config file or folder. With none, the places that the roster command searches are tried.
	ConfigPath string
	// Config, if set, is used in place of any file. The ROSTER_ variables are not read then.
	Config *roster.Config
	// Entries, if not nil, are the hosts of a roster file. No cloud is asked.
	Entries []*roster.Entry
	// Providers, if any, are the only ones whose hosts are selected.
	Providers []string
	// AllowPartial goes on with the sources that answered, with a warning for each of the others.
	AllowPartial bool

	// Each of the next six, if zero, comes from its ROSTER_ variable, else the config's options, else a default.

	// Parallel is the most hosts that a run works on, or leaves out of service, at once.
	Parallel int
	// DiscoveryTimeout bounds a listing of all sources, and ConnectTimeout each hop from dial to login.
	DiscoveryTimeout, ConnectTimeout time.Duration
	// HostKeys says what to do with a host key that nothing vouches for.
	HostKeys hostkey.Policy
	// StateDir holds the pins and the records.
	StateDir string
	// History is how long the journals of runs are kept. The last run's always is.
	History time.Duration

	// Name keeps this fleet's records apart from others' in StateDir. The default is the config's path.
	// With a Config value there is no default, and without a Name no run can be recorded.
	Name string
	// KeepAlive is how often a silent host is probed. After three such intervals it is lost. Zero is 10 s.
	KeepAlive time.Duration
	// KeepConnections keeps connections open and keys unlocked from one run to
	// the next, until Close. It keeps as many as fit in half of the limit on open files.
	KeepConnections bool

	// Prompt asks the user for a passphrase or an MFA code. Leave it nil if nobody can answer.
	Prompt func(question string) (string, error)
	// Log gets warnings, at slog.LevelWarn and [LevelAlert], and details at slog.LevelDebug. Nil discards them.
	Log *slog.Logger
}

// LevelAlert is the level of a warning that the hosts may not be the ones that the user meant.
// Show these even when other warnings are hidden.
const LevelAlert = slog.LevelWarn + 2

// A Fleet is the hosts that one config describes. It is safe for concurrent use.
type Fleet struct {
	options Options
	config  *config.Config
	store   *store.Store
	kinds   map[spec.Kind]Kind
	// timeout is the config's bound on the work on one host.
	timeout time.Duration
	clouds  *discover.Clouds

	mu     sync.Mutex
	closed bool
	leases map[*lease]bool
	kept   *connect.Connector // with KeepConnections
}

// Open reads and checks the config. It asks no cloud and dials no host. Its errors wrap [ErrConfig].
func Open(o Options) (*Fleet, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	c, values, err := o.loadConfig()
	if err != nil {
		return nil, ofKind(ErrConfig, err)
	}
	if o.Name != "" {
		c.Name = store.FleetName{Name: o.Name, AsGiven: o.Name}
	}
	return New(c, values, store.Open(cmp.Or(o.StateDir, values.StateDir), c.Name), o)
}

// New is Open for roster's own commands, which have read the config and opened the store already.
// values are for the options that o leaves zero.
func New(c *config.Config, values options.Values, s *store.Store, o Options) (*Fleet, error) {
	o.Config = &c.Config
	o.Entries = c.Entries
	var err error
	if o.Config, err = o.narrowConfig(); err != nil {
		return nil, ofKind(ErrConfig, err)
	}
	o.Parallel = cmp.Or(o.Parallel, values.Parallel)
	o.HostKeys = cmp.Or(o.HostKeys, values.HostKeys)
	o.DiscoveryTimeout = cmp.Or(o.DiscoveryTimeout, values.DiscoveryTimeout)
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, values.ConnectTimeout)
	o.History = cmp.Or(o.History, values.History)
	clouds := &discover.Clouds{
		Config:       o.Config,
		Drivers:      o.Drivers,
		Timeout:      o.DiscoveryTimeout,
		AllowPartial: o.AllowPartial,
		Prompt:       o.Prompt,
		Log:          o.Log,
	}
	return &Fleet{options: o, config: c, store: s, kinds: builtInKinds(), timeout: values.Timeout, clouds: clouds, leases: map[*lease]bool{}}, nil
}

// loadConfig returns the config, and the values for the options that o leaves zero.
func (o Options) loadConfig() (*config.Config, options.Values, error) {
	defaults := options.Defaults()
	switch {
	case o.Parallel < 0:
		return nil, defaults, errors.New("the option Parallel is negative")
	case o.HostKeys != "" && !slices.Contains(options.Policies, string(o.HostKeys)):
		return nil, defaults, fmt.Errorf("%q is not a policy for host keys", o.HostKeys)
	case o.Config != nil && o.ConfigPath != "":
		return nil, defaults, errors.New("give Config or ConfigPath, not both")
	case o.Config != nil:
		return &config.Config{Config: *o.Config, Entries: o.Entries}, defaults, nil
	}
	warn := func(message string) { o.Log.Warn(message) }
	c, err := config.Open(config.Request{Path: o.ConfigPath, Entries: o.Entries, Drivers: o.Drivers, Warn: warn})
	if err != nil {
		return nil, defaults, err
	}
	values, err := options.Resolve(options.Given{}, c.Options)
	return c, values, err
}

// Config returns the whole config, for roster's own features.
func (f *Fleet) Config() *config.Config { return f.config }

// Store returns the fleet's state, for roster's own features.
func (f *Fleet) Store() *store.Store { return f.store }

// Provider returns the cloud account that a listed host belongs to, for what only that cloud can do.
// See the optional interfaces of package providers.
func (f *Fleet) Provider(h *roster.Host) (providers.Provider, error) {
	account, err := f.clouds.Account(h.Source)
	return account.Provider, err
}

// Close drops every connection and ends every tunnel. Any run still in progress is
// cut off, and is recorded as it stood: its hosts at work are lost, and the rest skipped.
func (f *Fleet) Close() {
	f.mu.Lock()
	leases := f.leases
	kept := f.kept
	f.closed = true
	f.leases = nil
	f.kept = nil
	f.mu.Unlock()
	for l := range leases {
		l.end()
	}
	if kept != nil {
		kept.Close()
	}
}
