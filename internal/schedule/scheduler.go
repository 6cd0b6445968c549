package schedule

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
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
	"github.com/cloudroster/roster/sshrun"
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

	oldRecords func() *state.OldKeys[*lastV1]
}

// Open reads the jobs. It fails only for a mistake in the config itself: see also Broken.
func Open(o Options) (*Scheduler, error) {
	b, err := loadBook(o.Config)
	s := &Scheduler{Options: o, book: b}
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
				last := s.readLast(h, j)
				since := c.Jobs[j.id()].since(j, last, now)
				switch due := only != "" || !j.next(since).After(now); {
				case due && last.Status == running:
					busy = append(busy, start{host: h, job: j})
				case due:
					claimed, err := s.record(ctx, start{h, j, last}, now)
					if err != nil {
						return err
					}
					starts, since = append(starts, claimed), now
				}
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

// record writes a start before anything is dialled, so that a kill cannot make the job run twice.
func (s *Scheduler) record(ctx context.Context, due start, now time.Time) (start, error) {
	if s.runner == "" {
		s.clearDeadRunners()
		runner := rand.Text()
		unlock, err := state.Lock(ctx, s.path("runners", runner))
		if err != nil {
			return start{}, err
		}
		s.runner, s.unlock = runner, unlock
	}
	due.last = due.last.restarted(now, s.runner)
	return due, s.writeLast(due.last)
}

func (s *Scheduler) clearDeadRunners() {
	entries, _ := os.ReadDir(s.path("runners"))
	for _, entry := range entries {
		if !s.alive(entry.Name()) {
			_ = os.Remove(s.path("runners", entry.Name()))
		}
	}
}

// finish records a result and its output. Calls may be concurrent.
func (s *Scheduler) finish(start start, r sshrun.Result, out *output) error {
	last := *start.last
	last.Runner, last.Status, last.Seconds = "", r.Status, float64(r.Duration.Milliseconds())/1000
	last.Stdout, last.Stderr, last.Truncated = out.stdout.Bytes, out.stderr.Bytes, out.stdout.Truncated || out.stderr.Truncated
	last.Notes = r.Notes
	nothingLearned := r.Status == sshrun.Unreachable || r.Status == sshrun.Skipped || out.neverDialled
	last.Lingering = errors.Is(r.Err, sshrun.ErrStillRunning) || last.Lingering && nothingLearned
	if r.Exit >= 0 {
		last.Exit = &r.Exit
	}
	if r.Err != nil {
		last.Error = r.Err.Error()
	}
	if err := s.writeLast(&last); err != nil {
		return fmt.Errorf("its result cannot be recorded: %w", err)
	}
	return nil
}

// stopRunning gives up this process's lock, after which any job of its own with no result counts as lost.
func (s *Scheduler) stopRunning() {
	if s.runner != "" {
		_ = os.Remove(s.path("runners", s.runner))
		s.unlock()
		s.runner = ""
	}
}
