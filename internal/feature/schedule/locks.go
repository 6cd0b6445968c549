package schedule

import (
	"cmp"
	"context"

	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
)

// statusRunning is the status of a job that has no result yet, and whose roster process is still alive.
const statusRunning = journal.Running

// A startedJob is a job on a host that a live process has claimed.
type startedJob struct {
	host roster.Identity
	job  string
}

// readClaims finds out which jobs other processes have started, and which hosts are out of service.
// Call it before reading results, so that a job which ends in between is not taken for lost.
func (s *Scheduler) readClaims() (err error) {
	if s.claimed, err = s.Fleet.Claims().Read(); err != nil {
		return err
	}
	s.started = map[startedJob]bool{}
	for _, run := range s.claimed.Runs {
		if !run.Shared || !s.Fleet.Claims().IsOwn(run) {
			continue
		}
		list, err := s.Fleet.Claims().LockedBy(run)
		if err != nil {
			return err
		}
		for _, locked := range list {
			s.started[startedJob{host: locked.Identity, job: locked.Job}] = true
		}
	}
	return nil
}

// outageBy returns the outage that a job has left a host in, if any.
func (s *Scheduler) outageBy(h *roster.Host, job string) claims.Outage {
	if record := s.claimed.Host(h.Identity()); record != nil && s.claimed.Runs[record.Run].Spec.Work.Job == job {
		return record.Outage
	}
	return claims.Outage{}
}

// recordStarts takes this process's lock, which lists the jobs as running, and saves the start of each.
// It comes before any host is dialed, so that no job runs twice if roster is killed. It returns the jobs that it saved.
func (s *Scheduler) recordStarts(ctx context.Context, jobs []hostJob) (saved []hostJob, err error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	list := make([]claims.Locked, len(jobs))
	for i, hj := range jobs {
		list[i] = claims.Locked{Member: journal.MemberOf(hj.host), Job: hj.job.Name}
	}
	caller := s.store.Caller
	holder := claims.Run{Shared: true, Fleet: s.store.Fleet().Name, RunsKey: s.store.RunsKey()}
	holder.Summary = journal.Summary{ID: journal.NewID(), Time: s.store.Now().UTC(), User: caller.User, Machine: caller.Machine}
	if s.lock, err = s.Fleet.Claims().Lock(ctx, holder, list); err != nil {
		return nil, err
	}
	s.ctx = ctx
	errs := s.saveAll(jobs)
	for i, hj := range jobs {
		if errs[i] == nil {
			saved = append(saved, hj)
		}
	}
	return saved, cmp.Or(errs...)
}

// releaseLock releases this process's lock. Any of its jobs that has no result then counts as lost.
func (s *Scheduler) releaseLock() {
	if s.lock != nil {
		_ = s.lock.Close() // it ends with the process anyway
		s.lock = nil
	}
}

// reportKilled calls t.Unfinished for each scheduled rollout whose process died. Nobody was watching that process.
func (s *Scheduler) reportKilled(t Tick) {
	killed, err := s.Fleet.Claims().TakeKilled()
	if err != nil {
		s.alertSkippedRecord(err)
	}
	for _, run := range killed {
		t.Unfinished(run.Job, run.ID, true)
	}
}
