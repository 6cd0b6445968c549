package schedule

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/cloudroster/roster/internal/store/state"
)

// tryStart records a start, unless an earlier run is still going.
func (s *Scheduler) tryStart(ctx context.Context, due *start, now time.Time, splayed bool) (started bool, err error) {
	free, err := s.isFree(*due)
	if !free {
		return false, err
	}
	var postponed time.Duration
	if splayed {
		postponed = due.job.postponement(due.host)
	}
	due.last = due.last.restarted(now, postponed)
	return true, s.record(ctx, due.last)
}

// isFree reports whether an earlier run is over. If hosts depend on one another, that
// holds for the whole rollout: two at once would take twice as many out of service.
func (s *Scheduler) isFree(due start) (bool, error) {
	if due.last.Status == running || !due.job.Flags.Coupled() {
		return due.last.Status != running, nil
	}
	lock := s.rollouts[due.job.Name]
	if lock == nil {
		lock = flock.New(s.path("rollout-" + state.Key(due.job.Name)))
		s.rollouts[due.job.Name] = lock
		// It is tried only once, so that all of a rollout's hosts get the same answer.
		if _, err := lock.TryLock(); err != nil {
			return false, fmt.Errorf("job %s: %w", due.job.Name, err)
		}
	}
	return lock.Locked(), nil
}

func (s *Scheduler) endRollout(name string) {
	if lock := s.rollouts[name]; lock != nil {
		_ = lock.Close() // which may be repeated
	}
}

// record writes a start before anything is dialled, so that a kill cannot make the job run twice.
func (s *Scheduler) record(ctx context.Context, l *last) error {
	if s.runner == "" {
		s.clearDeadRunners()
		runner := rand.Text()
		unlock, err := state.Lock(ctx, s.path("runners", runner))
		if err != nil {
			return err
		}
		s.runner, s.unlock = runner, unlock
	}
	l.Runner = s.runner
	return s.writeLast(l)
}

// alive reports whether a process still holds its lock. One lock covers all of its jobs.
func (s *Scheduler) alive(runner string) bool {
	return slices.ContainsFunc(state.Names(s.Config.Name), func(name string) bool {
		lock := flock.New(s.pathAs(name, "runners", filepath.Base(runner)), flock.SetFlag(os.O_RDONLY))
		defer lock.Close()
		free, err := lock.TryRLock()
		return err == nil && !free
	})
}

func (s *Scheduler) clearDeadRunners() {
	entries, _ := os.ReadDir(s.path("runners"))
	for _, entry := range entries {
		if !s.alive(entry.Name()) {
			_ = os.Remove(s.path("runners", entry.Name()))
		}
	}
}

// release gives up this process's locks, after which any job of its own with no result counts as lost.
func (s *Scheduler) release() {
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
