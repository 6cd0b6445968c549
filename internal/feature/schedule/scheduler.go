package schedule

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/internal/store/state"
	"github.com/cloudroster/roster/roster/fleet"
)

// Options are what a Scheduler works with.
type Options struct {
	Fleet    *fleet.Fleet
	Config   *config.Config
	StateDir string
	// SomeProviders is set if the fleet holds only some of the config's providers, as under --provider, so that some hosts and twins may not be listed.
	SomeProviders bool
	Now           func() time.Time
	Log           *slog.Logger
}

// A Scheduler is one process's view of the schedules.
type Scheduler struct {
	Options
	*book

	// runner names the lock that this process holds while it has jobs running.
	runner string
	unlock func()
	// rollouts holds the lock of each job name whose rollout this process has tried to claim.
	rollouts map[string]*flock.Flock

	library    func() (*tasks.Library, error)
	oldRecords func() *state.OldKeys[*lastV1]
}

// Open reads the jobs. It fails only for a mistake in the config itself: see also Broken.
func Open(o Options) (*Scheduler, error) {
	b, err := loadBook(o.Config)
	s := &Scheduler{Options: o, book: b, rollouts: map[string]*flock.Flock{}}
	s.library = sync.OnceValues(func() (*tasks.Library, error) { return tasks.Open(o.Config) })
	s.oldRecords = sync.OnceValue(s.readOldRecords)
	return s, err
}

func (s *Scheduler) alert(message string) { s.Log.Log(context.Background(), fleet.LevelAlert, message) }

func (s *Scheduler) path(parts ...string) string { return s.pathAs(s.Config.Name, parts...) }

// pathAs is path for any of the config's state.Names.
func (s *Scheduler) pathAs(configName string, parts ...string) string {
	return filepath.Join(append([]string{s.StateDir, "schedule", state.Key(configName)}, parts...)...)
}
