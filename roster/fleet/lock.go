package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// members returns all the hosts of a run that is about to work on the given ones. A resume has, and locks, even those
// that are finished. Two runs of one fleet could otherwise resume on different hosts at once, each with a whole wave.
func (r Rollout) members(hosts []*roster.Host) []journal.Member {
	if r.Resume != nil {
		return r.Resume.run.Hosts
	}
	return journal.Members(hosts)
}

// acquire takes the run's share of the open files and, for a rollout, the lock on its hosts.
// It holds neither while it waits for another rollout.
func (r *run) acquire(ctx context.Context) error {
	return r.awaitLock(ctx, func() error {
		release, err := r.fleet.files.acquireForRun(ctx, r.Record != nil)
		if err != nil {
			return err
		}
		if err := r.lockHosts(ctx); err != nil {
			release()
			return err
		}
		return r.op.onEnd(release)
	})
}

// awaitLock calls lock until no other rollout is in its way, for as long as LockWait allows.
func (r *run) awaitLock(ctx context.Context, lock func() error) error {
	waiting := func(err error) {
		r.fleet.warn(fmt.Sprintf("waiting for up to %s: %v", r.LockWait, err))
	}
	err := claims.Retry(ctx, r.LockWait, waiting, lock)
	if errors.As(err, new(*claims.LockedError)) {
		advice := "see roster status"
		if r.LockWait == 0 && !r.isScheduled() {
			advice += ", or wait with --lock-wait"
		}
		return errs.OfKind(ErrLocked, fmt.Errorf("nothing was started: %w; %s", err, advice))
	}
	return err
}

func (r *run) lockHosts(ctx context.Context) error {
	if !r.locksHosts() {
		return nil
	}
	holder := claims.Run{Summary: r.summary(), Fleet: r.fleet.store.Fleet().Name, Spec: *r.restoreSpec()}
	if r.Record != nil || r.Resume != nil {
		holder.RunsKey = r.fleet.store.RunsKey()
	}
	if r.isScheduled() && r.Resume == nil {
		holder.Job = r.spec.Work.Job
	}
	var hosts []claims.Locked
	for _, member := range r.members(roster.Present(r.hosts)) {
		hosts = append(hosts, claims.Locked{Member: member})
	}
	lock, err := r.fleet.claims.Lock(ctx, holder, hosts)
	if err != nil && ctx.Err() == nil && !errors.As(err, new(*claims.LockedError)) {
		return r.fleet.cannotRecord(err)
	}
	if err != nil {
		return err
	}
	r.lock = lock
	return r.op.onEnd(func() {
		if err := lock.Close(); err != nil {
			r.fleet.alert(err.Error())
		}
	})
}

// maxJobWait is how long a scheduled job waits for a rollout that is working on its host.
const maxJobWait = 24 * time.Hour

// beginJob waits until no rollout is working on the host at an index, and keeps rollouts off it until end is called.
// It does nothing unless the run is one of scheduled jobs that lock no hosts.
func (r *run) beginJob(ctx context.Context, i int) (end func(mayBeRunning bool), err error) {
	if r.needs.JobLock == nil || r.lock != nil {
		return func(bool) {}, nil
	}
	job := claims.Job{Member: journal.MemberOf(r.hosts[i])}
	job.Job, job.Mark = r.needs.Job(i)
	if r.hosts[i].Raw {
		job.Mark = "" // a raw command carries none
	}
	err = claims.Retry(ctx, maxJobWait, nil, func() error { return r.needs.JobLock.BeginJob(ctx, job) })
	if ctx.Err() != nil && err != nil {
		err = sshrun.ErrInterrupted
	}
	if err != nil {
		return nil, &sshrun.Error{Status: sshrun.Skipped, Err: err}
	}
	return func(mayBeRunning bool) { r.needs.JobLock.EndJob(job, mayBeRunning) }, nil
}
