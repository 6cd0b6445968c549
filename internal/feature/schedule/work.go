package schedule

import (
	"context"
	"fmt"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// This file holds what a batch does on each host.

// overlapTimeout bounds the search on a host for an earlier run of a job.
const overlapTimeout = time.Minute

// configureSession gives a session its job's sudo and terminal settings, and the mark that labels the job's processes.
func configureSession(session *fleet.Session, hj hostJob) {
	session.As.Sudo = hj.job.Spec.Sudo.Enabled
	if hj.job.usesHostAs() {
		session.As = session.HostAs()
	}
	if hj.job.durable() {
		session.As.TTY = false // a command on a terminal would be killed when the connection drops
	}
	session.As.Mark = "roster-job-" + hj.last.Mark
}

// admit sleeps through a short splay, and checks that no lost run of the job is still running. It is called after the
// login and before the first stage, so that no host is drained for a job that cannot start yet.
func (b *batch) admit(ctx context.Context, session *fleet.Session) error {
	hj := b.jobs[session.Index]
	configureSession(session, hj)
	startAt := b.began.Add(hj.job.sleepTime(hj.host))
	if !retry.Sleep(ctx, time.Until(startAt)) {
		return &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}
	}
	if !hj.last.MayBeRunning {
		return nil
	}
	return refuseOverlap(ctx, session)
}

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

// work runs a job's command, or applies its tasks, on one host.
func (b *batch) work(ctx context.Context, session *fleet.Session) error {
	hj := b.jobs[session.Index]
	configureSession(session, hj)
	j := hj.job
	if j.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, j.timeout)
		defer cancel()
	}
	if j.durable() {
		command := sshrun.Command{
			Line:   j.command(),
			As:     session.As,
			Stdout: session.Stdout,
			Stderr: session.Stderr,
		}
		return session.RunDurably(ctx, command, nil)
	}
	if !j.applies() {
		return fleet.Command(j.command())(ctx, session)
	}
	library, err := b.scheduler.library()
	if err != nil {
		return err
	}
	return library.Apply(ctx, session, tasks.ApplyOptions{
		Tasks:        j.tasks(),
		CheckCommand: j.Spec.Rollout.CheckCommand,
		Store:        b.scheduler.store,
	})
}
