package schedule

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/retry"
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

// A batch is the claimed jobs that share one run of the engine: all those that are
// not rollouts, or the hosts of one rollout.
type batch struct {
	*Scheduler
	starts []start
	// fired is when the batch began. A splay of a minute or less is measured from it.
	// It is zero for a job that is run by name, which is not delayed.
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

// bind sets the work and the needs of p to those of the batch's jobs, and has x
// record how they go. x must have an Output.
func (b *batch) bind(p *fleet.Prepared, x *fleet.Execution) {
	first := b.starts[0].job
	show := x.Output
	watch := x.Watch
	if first.hasWork() {
		p.Work = b.work
	}
	p.Needs.SkipBadKeys = true
	p.Needs.OpenFiles += 3
	p.Needs.Admit = b.admit
	// enter is never called for a host that is resumed after its work, and its later stages still need these settings.
	p.Needs.HostAs = first.isRollout() && first.usesHostAs()
	for i, start := range b.starts {
		if start.last.Drained && p.Spec.Rollout.Before != "" {
			p.Needs.Drained = append(p.Needs.Drained, i)
		}
		if start.last.Down {
			p.Needs.Down = append(p.Needs.Down, i)
		}
	}
	x.Output = func(i int) (fleet.Output, error) {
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
	x.Watch.Recorded = func(id string) {
		b.recordRun(id)
		if watch.Recorded != nil {
			watch.Recorded(id)
		}
	}
	x.Watch.Stage = func(i int, stage string) {
		b.recordStage(b.starts[i], stage)
		if watch.Stage != nil {
			watch.Stage(i, stage)
		}
	}
}

// usesHostAs reports whether the host's own sudo_user and tty settings hold.
// A job has no --sudo-user or --tty of its own.
func (j *Job) usesHostAs() bool { return j.Spec.Sudo.Enabled || j.applies() }

// enter looks up the claimed job that a session is for, and gives the session that
// job's sudo and terminal settings and its mark.
func (b *batch) enter(session *fleet.Session) start {
	start := b.starts[session.Index]
	session.As.Sudo = start.job.Spec.Sudo.Enabled
	if start.job.usesHostAs() {
		session.As = session.HostAs()
	}
	session.As.TTY = session.As.TTY && !start.job.durable() // a terminal ends with its connection
	session.As.Mark = "roster-job-" + start.last.Mark
	return start
}

// admit waits out a short splay, and checks that no lost run is still going. It is called after the login and
// before the first stage, so that no host is drained for a job that cannot start yet.
func (b *batch) admit(ctx context.Context, session *fleet.Session) error {
	start := b.enter(session)
	if !retry.Sleep(ctx, time.Until(b.fired.Add(start.job.wait(start.host)))) {
		return &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}
	}
	if !start.last.Lingering {
		return nil
	}
	return refuseOverlap(ctx, session)
}

// refuseOverlap looks on the host for an earlier run of a job.
// A dropped connection or a killed roster leaves it running.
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
	if j.durable() {
		return session.RunDurably(ctx, sshrun.Command{Line: j.command(), As: session.As, Stdout: session.Stdout, Stderr: session.Stderr}, nil)
	}
	if !j.applies() {
		return fleet.Command(j.command())(ctx, session)
	}
	l, err := b.library()
	if err != nil {
		return err
	}
	return l.Apply(ctx, session, tasks.ApplyOptions{Tasks: j.tasks(), CheckCommand: j.Spec.Rollout.CheckCommand, Store: b.store})
}
