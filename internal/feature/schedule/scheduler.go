package schedule

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/roster/fleet"
)

// Options are the dependencies of a Scheduler.
type Options struct {
	Fleet *fleet.Fleet
	// SomeProviders is set if the fleet holds only some of the config's providers, as under --provider.
	// Some hosts are then not listed, and they may include instances with the same name as a listed one.
	SomeProviders bool
	Now           func() time.Time
	Log           *slog.Logger
	// Command, if set, returns a command line of roster that uses the same config and state.
	Command func(args ...string) string
}

// command returns a command line to suggest to the user.
func (o Options) command(args ...string) string {
	if o.Command == nil {
		return "roster " + shellescape.QuoteCommand(args)
	}
	return o.Command(args...)
}

// A Scheduler adds, lists and runs the jobs of one config. Schedulers in different processes coordinate through locks
// in the state.
type Scheduler struct {
	Options
	Config *config.Config

	jobs  *jobSet
	store *store.Store
	// library opens the config's tasks on its first call, and then returns the same result.
	library func() (*tasks.Library, error)

	// claimed and started are set by readClaims.
	claimed *claims.Document
	started map[startedJob]bool
	// lock is held while this process has jobs running.
	lock *claims.Lock
	// ctx is that of the jobs. It ends the wait for a state that is unavailable.
	ctx context.Context
}

// Open reads the jobs. A schedule file that cannot be read is not an error here: [Scheduler.Broken] reports it.
func Open(o Options) (*Scheduler, error) {
	c := o.Fleet.Config()
	jobs, err := loadJobs(c)
	if err != nil {
		return nil, err
	}
	return &Scheduler{
		Options: o,
		Config:  c,
		jobs:    jobs,
		store:   o.Fleet.Store(),
		library: sync.OnceValues(func() (*tasks.Library, error) { return tasks.Open(c) }),
	}, nil
}

// JobNames returns the sorted names of the jobs of all hosts.
func (s *Scheduler) JobNames() (names []string) {
	for _, j := range s.jobs.all() {
		names = append(names, j.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Broken returns an error that names each schedule file that could not be read, or nil.
func (s *Scheduler) Broken() error { return s.jobs.brokenError() }

func (s *Scheduler) alert(message string) { s.Log.Log(context.Background(), fleet.LevelAlert, message) }
