package schedule

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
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
	// rollouts holds the lock of each job name whose rollout this process has tried to claim.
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
func (s *Scheduler) claim(ctx context.Context, found *fleet.Found, only string) (starts, busy []start, err error) {
	var refusals []error
	err = s.withClocks(ctx, func(c *clocks) error {
		now := s.Now().UTC()
		oldest := map[*Job]time.Time{}
		for _, j := range s.all() {
			if k, seen := c.Jobs[j.id()]; j.Name == only || only == "" && seen && !j.next(k.Since).After(now) {
				if err := s.checkTarget(found.Inventory, j); err != nil {
					refusals = append(refusals, err)
					continue
				}
				oldest[j] = now
			}
		}
		for _, h := range found.Hosts {
			for _, j := range s.jobsOf(h) {
				if _, considered := oldest[j]; !considered {
					continue
				}
				due, k := start{h, j, s.readLast(h, j)}, c.Jobs[j.id()]
				if only != "" || !k.due(j, h, due.last, now).After(now) {
					claimed, err := s.tryStart(ctx, &due, now, only == "")
					if err != nil {
						return err
					}
					if claimed {
						starts = append(starts, due)
					} else {
						busy = append(busy, due)
					}
				}
				since := k.since(j, due.last, now)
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
	return starts, busy, errors.Join(append(refusals, err)...)
}
