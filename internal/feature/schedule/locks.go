package schedule

import (
	"context"
	"fmt"
	"time"

	"github.com/cloudroster/roster/internal/store"
)

// tryStart records that a job starts now, and sets hj.last to the new record.
// It does nothing, and reports false, if an earlier run is still in progress.
func (s *Scheduler) tryStart(ctx context.Context, hj *hostJob, now time.Time, splayed bool) (started bool, err error) {
	if ok, err := s.mayStart(hj.job, hj.last); !ok {
		return false, err
	}
	var postponed time.Duration
	if splayed {
		postponed = hj.job.postponement(hj.host)
	}
	hj.last = restarted(*hj.last, now, postponed)
	return true, s.recordStart(ctx, hj.last)
}

// mayStart reports whether a job's last run on a host has ended. If the job's hosts depend on one another, it must also
// get the rollout's lock, because two rollouts at once would take twice as many hosts out of service.
func (s *Scheduler) mayStart(j *Job, last *store.JobResult) (bool, error) {
	if last.Status == statusRunning {
		return false, nil
	}
	if !j.Spec.Rollout.HostsDependOnEachOther() {
		return true, nil
	}
	return s.tryLockRollout(j.Name)
}

// tryLockRollout reports whether this process holds the lock of a job's rollout.
// It tries to take the lock only once, so that all of the rollout's hosts get the same answer.
func (s *Scheduler) tryLockRollout(name string) (bool, error) {
	if lock, tried := s.rolloutLocks[name]; tried {
		return lock != nil, nil
	}
	lock, err := s.store.TryLockRollout(name)
	s.rolloutLocks[name] = lock
	if err != nil {
		return false, fmt.Errorf("job %s: %w", name, err)
	}
	return lock != nil, nil
}

// unlockRollout releases the lock of a job's rollout, if this process holds it. It may be called more than once.
func (s *Scheduler) unlockRollout(name string) {
	if lock := s.rolloutLocks[name]; lock != nil {
		_ = lock.Close()
	}
}

// recordStart saves the start of a job, under this process's runner lock.
// It is called before any host is dialed, so that the job does not run twice if roster is killed.
func (s *Scheduler) recordStart(ctx context.Context, result *store.JobResult) error {
	if s.runner == nil {
		runner, err := s.store.StartRunner(ctx)
		if err != nil {
			return err
		}
		s.runner = runner
	}
	result.Runner = s.runner.ID
	return s.store.SaveJobResult(result)
}

// releaseLocks releases all of this process's locks. Any of its jobs that has no result then counts as lost.
func (s *Scheduler) releaseLocks() {
	for name := range s.rolloutLocks {
		s.unlockRollout(name)
	}
	clear(s.rolloutLocks)
	if s.runner != nil {
		s.runner.Close()
		s.runner = nil
	}
}
