package schedule

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/gofrs/flock"
)

// Options are what a Scheduler works with.
type Options struct {
	Fleet    *fleet.Fleet
	Config   *config.Config
	StateDir string
	// SomeProviders is set if the fleet holds only some of the config's providers, so that hosts may be out of sight.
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
	// rollouts holds the lock of each job name whose rollout this process has tried to claim, or nil if another has it.
	rollouts map[string]*flock.Flock

	oldRecords func() *state.OldKeys[*lastV1]
}

// Open reads the jobs. It fails only for a mistake in the config itself: see also Broken.
func Open(o Options) (*Scheduler, error) {
	b, err := loadBook(o.Config)
	s := &Scheduler{Options: o, book: b, rollouts: map[string]*flock.Flock{}}
	s.oldRecords = sync.OnceValue(s.readOldRecords)
	return s, err
}

func (s *Scheduler) alert(message string) { s.Log.Log(context.Background(), fleet.LevelAlert, message) }

// A start is a job that this process has claimed on one host.
type start struct {
	host *roster.Host
	job  *Job
	last *last
}

// anyDue starts the clock of each new job, and reports whether any may be due.
func (s *Scheduler) anyDue(ctx context.Context) (due bool, err error) {
	err = s.withClocks(ctx, func(c *clocks) error {
		now, present := s.Now(), map[string]bool{}
		for _, j := range s.all() {
			present[j.id()] = true
			if c.Jobs[j.id()].Seen.IsZero() {
				c.start(j.id(), now)
			}
			c.Jobs[j.id()] = c.Jobs[j.id()].corrected(j, now)
			due = due || !j.next(c.Jobs[j.id()].Since).After(now)
		}
		// Drop the clocks of removed jobs, but not recent ones: another process may have just added that job.
		maps.DeleteFunc(c.Jobs, func(id string, k clock) bool {
			folder := id[:max(strings.LastIndex(id, "/"), 0)]
			return !present[id] && s.broken[folder] == nil && now.Sub(k.Seen) > time.Minute
		})
		return nil
	})
	return due, err
}

// claim records the start of every job that is due on the fleet's hosts, and
// returns them. If only is set, it claims that job, due or not. A job that is
// still running is never claimed: it is returned as busy, and stays due.
func (s *Scheduler) claim(ctx context.Context, hosts []*roster.Host, only string) (starts, busy []start, err error) {
	err = s.withClocks(ctx, func(c *clocks) error {
		now := s.Now().UTC()
		oldest := map[*Job]time.Time{}
		for _, j := range s.all() {
			if k, seen := c.Jobs[j.id()]; j.Name == only || only == "" && seen && !j.next(k.Since).After(now) {
				oldest[j] = now
			}
		}
		for _, h := range hosts {
			for _, j := range s.jobsOf(h) {
				if _, considered := oldest[j]; !considered {
					continue
				}
				due, k := start{h, j, s.readLast(h, j)}, c.Jobs[j.id()]
				switch {
				case only == "" && k.due(j, h, due.last, now).After(now):
				case !s.mayStart(due):
					busy = append(busy, due)
				default:
					due.last, err = s.record(ctx, due.last, now)
					if err != nil {
						return err
					}
					starts = append(starts, due)
				}
				since := k.since(j, h, due.last, now)
				if since.Before(oldest[j]) {
					oldest[j] = since
				}
			}
		}
		for j, since := range oldest {
			k := c.Jobs[j.id()]
			k.Since = since
			c.Jobs[j.id()] = k
		}
		return nil
	})
	return starts, busy, err
}

// mayStart reports whether an earlier run is over. If hosts depend on one another, that
// holds for the whole rollout: two at once would take twice as many out of service.
func (s *Scheduler) mayStart(due start) bool {
	if due.last.Status == running || !due.job.Flags.Coupled() {
		return due.last.Status != running
	}
	lock, tried := s.rollouts[due.job.Name]
	if !tried {
		lock = flock.New(s.path("rollout-" + state.Key(due.job.Name)))
		if held, _ := lock.TryLock(); !held {
			lock = nil
		}
		s.rollouts[due.job.Name] = lock
	}
	return lock != nil
}

func (s *Scheduler) endRollout(name string) {
	if lock := s.rollouts[name]; lock != nil {
		_ = lock.Close() // which may be repeated
	}
}

// record writes a start before anything is dialled, so that a kill cannot make the job run twice.
func (s *Scheduler) record(ctx context.Context, previous *last, started time.Time) (*last, error) {
	if s.runner == "" {
		s.clearDeadRunners()
		runner := rand.Text()
		unlock, err := state.Lock(ctx, s.path("runners", runner))
		if err != nil {
			return nil, err
		}
		s.runner, s.unlock = runner, unlock
	}
	l := previous.restarted(started, s.runner)
	return l, s.writeLast(l)
}

func (s *Scheduler) clearDeadRunners() {
	entries, _ := os.ReadDir(s.path("runners"))
	for _, entry := range entries {
		if !s.alive(entry.Name()) {
			_ = os.Remove(s.path("runners", entry.Name()))
		}
	}
}

// Close gives up this process's locks, after which any job of its own with no result counts as lost.
func (s *Scheduler) Close() {
	for name := range s.rollouts {
		s.endRollout(name)
	}
	clear(s.rollouts)
	if s.runner != "" {
		_ = os.Remove(s.path("runners", s.runner))
		s.unlock()
		s.runner = ""
	}
}
