package schedule

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A Scheduler is one process's view of the schedules. Close it when its jobs have finished.
type Scheduler struct {
	*Book
	ConfigDir string
	// StateDir and Inventory say where the records are.
	StateDir, Inventory string
	Now                 func() time.Time
	Warn                func(message string)

	runner string
	unlock func()
}

// A Start is a job that this process has claimed on one host.
type Start struct {
	Host *roster.Host
	Job  *Job
	last *Last
}

// AnyDue starts the clock of each new job, and reports whether any may be due.
func (s *Scheduler) AnyDue(ctx context.Context) (due bool, err error) {
	err = s.withClocks(ctx, func(c *clocks) error {
		now, present := s.Now(), map[string]bool{}
		for _, j := range s.all() {
			if present[j.id()] = true; c.Jobs[j.id()].Seen.IsZero() {
				c.start(j.id(), now)
			}
			due = due || !j.next(c.Jobs[j.id()].Since).After(now)
		}
		// A job that was added since the book was read is younger than any that was removed.
		maps.DeleteFunc(c.Jobs, func(id string, k clock) bool {
			folder := id[:max(strings.LastIndex(id, "/"), 0)]
			return !present[id] && s.Broken[folder] == nil && now.Sub(k.Seen) > time.Minute
		})
		return nil
	})
	return due, err
}

// since returns the time from which a job's next run on a host counts.
func (k clock) since(last *Last) time.Time {
	if last.Started.Before(k.Seen) {
		return k.Since
	}
	return last.Started
}

// Next reads the clocks, and returns a function that tells when a job is next due on a host.
func (s *Scheduler) Next() func(j *Job, last *Last) time.Time {
	c := s.readClocks()
	return func(j *Job, last *Last) time.Time {
		k, seen := c.Jobs[j.id()]
		if !seen {
			return j.next(s.Now().UTC())
		}
		return j.next(k.since(last))
	}
}

// Claim records the start of every job that is due on the fleet's hosts, and
// returns them. If only is set, it claims that job, due or not. A job that is
// still running is never claimed: it is returned as busy, and stays due.
func (s *Scheduler) Claim(ctx context.Context, fleet []*roster.Host, only string) (starts, busy []Start, err error) {
	err = s.withClocks(ctx, func(c *clocks) error {
		now := s.Now().UTC()
		oldest := map[*Job]time.Time{}
		for _, j := range s.all() {
			if k, seen := c.Jobs[j.id()]; j.Name == only || only == "" && seen && !j.next(k.Since).After(now) {
				oldest[j] = now
			}
		}
		for _, h := range fleet {
			for _, j := range s.JobsOf(h) {
				if _, considered := oldest[j]; !considered {
					continue
				}
				last := s.Last(h, j)
				since := c.Jobs[j.id()].since(last)
				switch due := only != "" || !j.next(since).After(now); {
				case due && last.Status == Running:
					busy = append(busy, Start{Host: h, Job: j})
				case due:
					start, err := s.record(ctx, h, j, now, last.Lingering || last.Status == sshrun.Lost)
					if err != nil {
						return err
					}
					starts, since = append(starts, start), now
				}
				if since.Before(oldest[j]) {
					oldest[j] = since
				}
			}
		}
		for j, since := range oldest {
			c.Jobs[j.id()] = clock{c.Jobs[j.id()].Seen, since}
		}
		return nil
	})
	return starts, busy, err
}

// record writes a start before anything is dialled, so that a kill cannot make the job run twice.
func (s *Scheduler) record(ctx context.Context, h *roster.Host, j *Job, now time.Time, lingering bool) (start Start, err error) {
	if s.runner == "" {
		s.clearDeadRunners()
		runner := rand.Text()
		if s.unlock, err = state.Lock(ctx, s.path("runners", runner)); err != nil {
			return start, err
		}
		s.runner = runner
	}
	start = Start{h, j, &Last{Host: h.Key(), Job: j.Name, Started: now, Runner: s.runner, Lingering: lingering}}
	return start, state.Write(s.lastPath(h, j), start.last)
}

func (s *Scheduler) clearDeadRunners() {
	entries, _ := os.ReadDir(s.path("runners"))
	for _, entry := range entries {
		if !s.alive(entry.Name()) {
			_ = os.Remove(s.path("runners", entry.Name()))
		}
	}
}

// Finish records a result and its output. Calls may be concurrent.
func (s *Scheduler) Finish(start Start, r sshrun.Result, stdout, stderr []byte, truncated bool) error {
	last := *start.last
	last.Runner, last.Status, last.Seconds = "", r.Status, float64(r.Duration.Milliseconds())/1000
	last.Stdout, last.Stderr, last.Truncated = stdout, stderr, truncated
	last.Notes = r.Notes
	nothingLearned := r.Status == sshrun.Unreachable || r.Status == sshrun.Skipped
	last.Lingering = errors.Is(r.Err, sshrun.ErrStillRunning) || last.Lingering && nothingLearned
	if r.Exit >= 0 {
		last.Exit = &r.Exit
	}
	if r.Err != nil {
		last.Error = r.Err.Error()
	}
	return state.Write(s.lastPath(start.Host, start.Job), &last)
}

// Close marks any job without a result as lost.
func (s *Scheduler) Close() {
	if s.runner != "" {
		_ = os.Remove(s.path("runners", s.runner))
		s.unlock()
		s.runner = ""
	}
}
