package schedule

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// This file holds what a batch does on each host.

// overlapTimeout bounds the search on a host for an earlier run of a job.
const overlapTimeout = time.Minute

// admit sleeps through a short splay, and checks that no lost run of the job is still running. It is called after the
// login and before the first stage, so that no host is drained for a job that cannot start yet.
func (b *batch) admit(ctx context.Context, session *fleet.Session) error {
	hj := b.jobs[session.Index]
	session.As.Mark = hj.mark()
	startAt := b.began.Add(hj.job.sleepTime(hj.host))
	if !retry.Sleep(ctx, time.Until(startAt)) {
		return &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}
	}
	if !hj.last.MayBeRunning {
		return nil
	}
	return refuseOverlap(ctx, session)
}

// mark returns the label of the job's processes on its host.
func (hj hostJob) mark() string { return "roster-job-" + hj.last.Mark }

// refuseOverlap returns an error if an earlier run of the job may still be running on the host.
// That happens when the connection dropped, or roster was killed, during the earlier run.
func refuseOverlap(ctx context.Context, session *fleet.Session) error {
	ctx, cancel := context.WithTimeout(ctx, overlapTimeout)
	defer cancel()
	conn, err := session.Conn(ctx)
	if err != nil {
		return err
	}
	running, err := conn.Marked(ctx, session.As.Mark, session.As)
	if err != nil {
		return fmt.Errorf("an earlier run was lost, and %w: %w", sshrun.ErrStillRunning, err)
	}
	if running {
		return fmt.Errorf("not started, because an earlier run was lost and its shell is still there: %w",
			sshrun.ErrStillRunning)
	}
	return nil
}

// sharedWork returns the work of a run in which each host has its own job.
func (b *batch) sharedWork() fleet.Work {
	type preparation func() (*fleet.Prepared, error)
	byDefinition := map[string]preparation{}
	byJob := map[*Job]preparation{}
	for _, hj := range b.jobs {
		j := hj.job
		if byJob[j] != nil {
			continue
		}
		definition := j.definition()
		if byDefinition[definition] == nil {
			byDefinition[definition] = sync.OnceValues(func() (*fleet.Prepared, error) {
				return b.scheduler.Fleet.Prepare(new(j.Spec), j.Input)
			})
		}
		byJob[j] = byDefinition[definition]
	}
	return func(ctx context.Context, session *fleet.Session) error {
		j := b.jobs[session.Index].job
		prepared, err := byJob[j]()
		if err != nil {
			return err
		}
		as := prepared.As()
		session.As.Sudo = as.Sudo
		session.As.SudoUser = as.SudoUser
		session.As.TTY = as.TTY
		if prepared.Needs.HostAs {
			session.As = session.HostAs()
		}
		session.Secrets = append(session.Secrets, prepared.Input.AllSecrets()...)
		if j.timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, j.timeout)
			defer cancel()
		}
		return prepared.Work(ctx, session)
	}
}
