package schedule

import (
	"context"
	"fmt"
	"time"

	"github.com/cloudroster/roster/internal/store"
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
	due.last = restarted(*due.last, now, postponed)
	return true, s.record(ctx, due.last)
}

// isFree reports whether an earlier run is over. If hosts depend on one another, that
// holds for the whole rollout: two at once would take twice as many out of service.
func (s *Scheduler) isFree(due start) (bool, error) {
	if due.last.Status == running || !due.job.Spec.Rollout.Coupled() {
		return due.last.Status != running, nil
	}
	// It is tried only once, so that all of a rollout's hosts get the same answer.
	lock, tried := s.rollouts[due.job.Name]
	if !tried {
		var err error
		lock, err = s.store.TryLockRollout(due.job.Name)
		s.rollouts[due.job.Name] = lock
		if err != nil {
			return false, fmt.Errorf("job %s: %w", due.job.Name, err)
		}
	}
	return lock != nil, nil
}

func (s *Scheduler) endRollout(name string) {
	if lock := s.rollouts[name]; lock != nil {
		_ = lock.Close() // which may be repeated
	}
}

// record writes a start before anything is dialled, so that a kill cannot make the job run twice.
func (s *Scheduler) record(ctx context.Context, l *store.JobResult) error {
	if s.runner == nil {
		var err error
		if s.runner, err = s.store.StartRunner(ctx); err != nil {
			return err
		}
	}
	l.Runner = s.runner.ID
	return s.store.SaveJobResult(l)
}

// release gives up this process's locks, after which any job of its own with no result counts as lost.
func (s *Scheduler) release() {
	for name := range s.rollouts {
		s.endRollout(name)
	}
	clear(s.rollouts)
	if s.runner != nil {
		s.runner.Close()
		s.runner = nil
	}
}
