package schedule

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

const (
	// keptOutput bounds each stream of a job's last output.
	keptOutput     = 64 << 10
	overlapTimeout = time.Minute
)

// A batch is the claimed jobs that share one run of the engine: all those that are not rollouts, or the hosts of one rollout.
type batch struct {
	*Scheduler
	starts []start
	// fired is when the batch began. A splay of a minute or less is measured from it. It is zero for a job that is run by name, which is not delayed.
	fired time.Time
	// id is set once the run has a journal.
	id string
}

func (s *Scheduler) newBatch(starts []start) *batch {
	return &batch{Scheduler: s, starts: starts}
}

func hostsOf(starts []start) []*roster.Host {
	hosts := make([]*roster.Host, len(starts))
	for i, start := range starts {
		hosts[i] = start.host
	}
	return hosts
}

type output struct{ stdout, stderr capped.Buffer }

func newOutput() *output {
	return &output{capped.Buffer{Limit: keptOutput}, capped.Buffer{Limit: keptOutput}}
}

// hideSecrets readies the output to be stored, or to be printed where cron will mail it.
func (o *output) hideSecrets(r fleet.Result) {
	o.stdout.Bytes = r.Hide(o.stdout.Bytes, o.stdout.Truncated)
	o.stderr.Bytes = r.Hide(o.stderr.Bytes, o.stderr.Truncated)
}

// bind makes a rollout do the batch's jobs and record how they go. The rollout must have an Output. It returns the work, which is nil for none.
func (b *batch) bind(r *fleet.Rollout) fleet.Work {
	first, show, watch := b.starts[0].job, r.Output, r.Watch
	r.SkipBadKeys, r.OpenFiles, r.Admit, r.Durable = true, r.OpenFiles+3, b.admit, first.Durable
	// Sudo is also set on the rollout itself: enter is never called for a host that is resumed
	// after its work, and its reboot test and health check still need sudo.
	if first.isRollout() {
		r.As.Sudo, r.HostAs = first.Sudo, first.usesHostAs()
	}
	for i, start := range b.starts {
		if start.last.Drained && r.Before != "" {
			r.Drained = append(r.Drained, i)
		}
		if start.last.Down {
			r.Down = append(r.Down, i)
		}
	}
	r.Output = func(i int) (fleet.Output, error) {
		shown, err := show(i)
		kept := newOutput()
		return fleet.Output{Stdout: io.MultiWriter(&kept.stdout, shown.Stdout), Stderr: io.MultiWriter(&kept.stderr, shown.Stderr), Close: func(result fleet.Result) error {
			err := b.finish(b.starts[i], result, kept)
			if shown.Close != nil {
				err = errors.Join(err, shown.Close(result))
			}
			return err
		}}, err
	}
	r.Watch.Recorded = func(id string) {
		b.recordRun(id)
		if watch.Recorded != nil {
			watch.Recorded(id)
		}
	}
	r.Watch.Stage = func(i int, stage string) {
		b.recordStage(b.starts[i], stage)
		if watch.Stage != nil {
			watch.Stage(i, stage)
		}
	}
	if !first.hasWork() {
		return nil
	}
	return b.work
}

// usesHostAs reports whether the host's own sudo_user and tty settings hold. A job has no --sudo-user or --tty of its own.
func (j *Job) usesHostAs() bool { return j.Sudo || j.Apply }

// enter looks up the claimed job that a session is for, and gives the session that job's sudo and terminal settings and its mark.
func (b *batch) enter(session *fleet.Session) start {
	start := b.starts[session.Index]
	session.As.Sudo = start.job.Sudo
	if start.job.usesHostAs() {
		session.As = session.HostAs()
	}
	session.As.TTY = session.As.TTY && !start.job.Durable // a terminal ends with its connection
	session.As.Mark = "roster-job-" + start.last.Mark
	return start
}

// admit waits out a short splay, and checks that no lost run is still going. It is called after the login and
// before the first stage, so that no host is drained for a job that cannot start yet.
func (b *batch) admit(ctx context.Context, session *fleet.Session) error {
	start := b.enter(session)
	select {
	case <-time.After(time.Until(b.fired.Add(start.job.wait(start.host)))):
	case <-ctx.Done():
		return &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}
	}
	if !start.last.Lingering {
		return nil
	}
	return refuseOverlap(ctx, session)
}

// refuseOverlap looks on the host for an earlier run of a job. A dropped connection or a killed roster leaves it running.
func refuseOverlap(ctx context.Context, session *fleet.Session) error {
	ctx, cancel := context.WithTimeout(ctx, overlapTimeout)
	defer cancel()
	conn, err := session.Conn(ctx)
	if err != nil {
		return err
	}
	running, err := conn.Marked(ctx, session.As.Mark, session.As)
	switch {
	case err != nil:
		return fmt.Errorf("an earlier run was lost, and %w: %w", sshrun.ErrStillRunning, err)
	case running:
		return fmt.Errorf("not started, because an earlier run was lost and its shell is still there: %w", sshrun.ErrStillRunning)
	}
	return nil
}

func (b *batch) work(ctx context.Context, session *fleet.Session) error {
	j := b.enter(session).job
	if j.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, j.timeout)
		defer cancel()
	}
	if j.Durable {
		return session.RunDurably(ctx, sshrun.Command{Line: j.Command, As: session.As, Stdout: session.Stdout, Stderr: session.Stderr}, nil)
	}
	if !j.Apply {
		return fleet.Command(j.Command)(ctx, session)
	}
	l, err := b.library()
	if err != nil {
		return err
	}
	return l.Apply(ctx, session, tasks.ApplyOptions{Tasks: j.Tasks, CheckCommand: j.Flags.CheckCommand, Store: b.store})
}
