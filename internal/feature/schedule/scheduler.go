package schedule

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster/fleet"
)

// Options are what a Scheduler works with.
type Options struct {
	Fleet *fleet.Fleet
	// SomeProviders is set if the fleet holds only some of the config's providers, as
	// under --provider, so that some hosts and twins may not be listed.
	SomeProviders bool
	Now           func() time.Time
	Log           *slog.Logger
}

// A Scheduler is one process's view of the schedules.
type Scheduler struct {
	Options
	*book
	Config *config.Config

	store *store.Store
	// runner is the lock that this process holds while it has jobs running.
	runner *store.Runner
	// rollouts holds the lock of each job name whose rollout this process has tried to claim. It is nil if that failed.
	rollouts map[string]io.Closer

	library func() (*tasks.Library, error)
}

// Open reads the jobs. It fails only for a mistake in the config itself: see also Broken.
func Open(o Options) (*Scheduler, error) {
	b, err := loadBook(o.Fleet.Config())
	s := &Scheduler{Options: o, book: b, Config: o.Fleet.Config(), store: o.Fleet.Store(), rollouts: map[string]io.Closer{}}
	s.library = sync.OnceValues(func() (*tasks.Library, error) { return tasks.Open(s.Config) })
	return s, err
}

func (s *Scheduler) alert(message string) { s.Log.Log(context.Background(), fleet.LevelAlert, message) }
