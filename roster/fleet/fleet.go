// Package fleet lets a Go program do what the roster command does: read a config,
// ask the clouds for instances, and run work on them over SSH.
//
// [Open] returns a [Fleet]. [Fleet.Select] turns a target, such as "web-*" or
// "tag.Role=db", into hosts. [Fleet.Run] does some [Work] on each of them, and
// yields a [Result] for each as it finishes. The roster command is built on the
// same engine, so its manual also describes this package's config, targets, pinned host keys and records.
//
// A Fleet asks the clouds again for every selection. It may be used for many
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

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/internal/engine/discover"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// Options say where a fleet's hosts come from, and how to reach them. Usually only Drivers is needed.
type Options struct {
	// Drivers are the clouds that the config may name.
	Drivers []providers.Driver
	// ConfigPath is a config file or folder. If it is "", Open searches the same paths as the roster command.
	ConfigPath string
	// Config, if set, is used instead of any file. The ROSTER_ variables are then ignored.
	Config *roster.Config
	// Entries, if not nil, are the hosts of a roster file. No cloud is asked.
	Entries []*roster.Entry
	// Providers, if not empty, limits every selection to the hosts of these providers.
	Providers []string
	// AllowPartial continues with the sources that answered, and logs a warning for each source that failed.
	AllowPartial bool

	// If one of the next seven fields is zero, it comes from its ROSTER_ variable, or else
	// from the config's options, or else from a default.

	// Parallel is the most hosts that a run works on, or leaves out of service, at once.
	Parallel int
	// DiscoveryTimeout limits a listing of all sources. ConnectTimeout limits each hop, from the dial to the login.
	DiscoveryTimeout, ConnectTimeout time.Duration
	// HostKeys says what to do with a host key that is not known yet.
	HostKeys hostkey.Policy
	// StateDir holds the pinned host keys and the records.
	StateDir string
	// State is the URL of a bucket in which a team shares those, as in s3://ops/roster. It needs the cloud's driver.
	State string
	// History is how long the journals of runs are kept. The journal of the last run is always kept.
	History time.Duration

	// Name keeps this fleet's records apart from those of other fleets in StateDir. The default is the config's
	// name, or else its path. If Config is set there is no default, and runs cannot be recorded without a Name.
	Name string
	// KeepAlive is how often a silent host is probed. After three such intervals it is lost. The default is 10 s.
	KeepAlive time.Duration
	// KeepConnections keeps connections open and keys unlocked from one run to the next, until Close.
	// It keeps as many connections as fit in half of the limit on open files.
	KeepConnections bool

	// Prompt asks the user for a passphrase or a one-time code, one question at a time.
	// Leave it nil if nobody can answer.
	Prompt func(question string) (string, error)
	// Log receives warnings at slog.LevelWarn and [LevelAlert], and details at slog.LevelDebug. Nil discards them.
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
	claims  *claims.Table
	files   sharedFiles
	kinds   map[spec.Kind]Kind
	// timeout is the config's time limit for the work on one host.
	timeout time.Duration
	clouds  *discover.Clouds
	// simulation is set by [Fleet.Simulate].
	simulation Simulation
	// unreadableGroups holds the sources that have denied a read of their scaling groups, so that it is reported once.
	unreadableGroups sync.Map

	mu         sync.Mutex
	closed     bool
	operations map[*operation]bool
	// connector serves all the operations that overlap, so that they share jump hosts and the clouds' quotas.
	// With KeepConnections, it also stays between them.
	connector *connect.Connector
}

// Open reads and checks the config. It asks no cloud and dials no host. Its errors wrap [ErrConfig].
func Open(o Options) (*Fleet, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	c, values, err := o.loadConfig()
	if err != nil {
		return nil, errs.OfKind(ErrConfig, err)
	}
	if o.Name != "" {
		c.Name = store.FleetName{Name: o.Name, AsGiven: o.Name}
	}
	return New(c, values, store.Open(cmp.Or(o.StateDir, values.StateDir), c.Name), o)
}

// New is like Open, for roster's own commands, which have already read the config and opened the store.
// values supplies the options that o leaves zero.
func New(c *config.Config, values options.Values, s *store.Store, o Options) (*Fleet, error) {
	o.Config = &c.Config
	o.Entries = c.Entries
	o.Prompt = prompting.Serial(o.Prompt)
	var err error
	if o.Config, err = o.narrowConfig(); err != nil {
		return nil, errs.OfKind(ErrConfig, err)
	}
	o.Parallel = cmp.Or(o.Parallel, values.Parallel)
	o.HostKeys = cmp.Or(o.HostKeys, values.HostKeys)
	o.DiscoveryTimeout = cmp.Or(o.DiscoveryTimeout, values.DiscoveryTimeout)
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, values.ConnectTimeout)
	o.State = cmp.Or(o.State, values.State)
	o.History = cmp.Or(o.History, values.History)
	clouds := &discover.Clouds{
		Config:       o.Config,
		Drivers:      o.Drivers,
		Timeout:      o.DiscoveryTimeout,
		AllowPartial: o.AllowPartial,
		Prompt:       o.Prompt,
		Log:          o.Log,
	}
	f := &Fleet{
		options:    o,
		config:     c,
		store:      s,
		kinds:      builtInKinds(),
		timeout:    values.Timeout,
		clouds:     clouds,
		operations: map[*operation]bool{},
	}
	s.Warn = f.alert
	s.Inform = func(message string) { f.options.Log.Info(message) }
	if o.State != "" {
		if f.store, err = f.inBucket(s); err != nil {
			return nil, errs.OfKind(ErrConfig, err)
		}
	}
	f.claims = claims.Open(f.store)
	f.files = newSharedFiles(f.fileBudget())
	return f, nil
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

// Claims returns the record of locked and drained hosts, for roster's own features.
func (f *Fleet) Claims() *claims.Table { return f.claims }

// A Simulation replaces what is outside the engine, for roster's own tests.
type Simulation struct {
	// NewHost returns the host that a session's stages act on. Nothing is dialed.
	NewHost func(*Session) rollout.Host
	// Drainer drains every host.
	Drainer providers.Drainer
	// DiskError returns the error that a write to a journal is to fail with, or nil.
	DiskError func() error
}

// Simulate makes the fleet's runs use a simulation. Call it before the fleet is used.
func (f *Fleet) Simulate(s Simulation) { f.simulation = s }

// Provider returns the cloud account that a listed host belongs to. Use it for features of a particular cloud,
// through the optional interfaces of package providers.
func (f *Fleet) Provider(h *roster.Host) (providers.Provider, error) {
	account, err := f.clouds.Account(h.Source)
	return account.Provider, err
}

// Close closes every connection and tunnel. A run that is still in progress is cut off, and is recorded
// as it stands: hosts that were running are lost, and hosts that had not started are skipped.
func (f *Fleet) Close() {
	f.mu.Lock()
	operations := f.operations
	connector := f.connector
	f.closed = true
	f.operations = nil
	f.connector = nil
	f.mu.Unlock()
	for op := range operations {
		op.end()
	}
	if connector != nil {
		connector.Close()
	}
}
