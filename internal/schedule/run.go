package schedule

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/cloudroster/roster/internal/capped"
	"github.com/cloudroster/roster/internal/tasks"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// keptOutput bounds each stream of a job's last output.
const keptOutput = 64 << 10

// A Tick is one call of "schedule run".
type Tick struct {
	// Only, if set, names the one job to run, due or not.
	Only string
	// BeforeLogin is called once, if there is any job to start.
	BeforeLogin func(ctx context.Context, hosts []*roster.Host) error
	// Report is given each result once it is recorded, with the job's output.
	Report func(*Job, fleet.Result)
}

// Run runs the jobs that are due. With none due, it makes no cloud call. It returns
// how many were not started because an earlier run of theirs is still going.
func (s *Scheduler) Run(ctx context.Context, t Tick) (busy int, err error) {
	defer s.stopRunning()
	if t.Only != "" && !s.has(t.Only) {
		return 0, fmt.Errorf("there is no job %q", t.Only)
	}
	if due, err := s.anyDue(ctx); err != nil || !due && t.Only == "" {
		return 0, err
	}
	found, err := s.Fleet.List(ctx, fleet.Query{Target: "*", Users: true, Whole: true, Keep: func(h *roster.Host) bool { return len(s.jobsOf(h)) > 0 }})
	if err != nil {
		return 0, err
	}
	// The starts that were recorded before any error must still be run, or they would miss their turn.
	starts, running, err := s.claim(ctx, found.Hosts, t.Only)
	if len(starts) > 0 {
		err = errors.Join(err, s.runAll(ctx, starts, t))
	}
	for _, r := range running {
		s.Log.Warn(fmt.Sprintf("%s is still running on %s, so it is not started again", r.job.Name, r.host.Name))
	}
	if t.Only != "" && err == nil && len(starts)+len(running) == 0 {
		return 0, noHostError(fmt.Sprintf("no running host has the job %q", t.Only))
	}
	return len(running), err
}

// A noHostError is a fleet.ErrNoMatch with a message of its own.
type noHostError string

func (e noHostError) Error() string { return string(e) }

func (noHostError) Unwrap() error { return fleet.ErrNoMatch }

// runAll does all the jobs in one run, in which a host appears once for each of its jobs.
func (s *Scheduler) runAll(ctx context.Context, starts []start, t Tick) error {
	hosts, outputs := make([]*roster.Host, len(starts)), make([]output, len(starts))
	for i, start := range starts {
		hosts[i] = start.host
	}
	if err := t.BeforeLogin(ctx, hosts); err != nil {
		return s.failAll(starts, err)
	}
	rollout := fleet.Rollout{SkipBadKeys: true, OpenFiles: 3, Output: func(i int) (fleet.Output, error) {
		out := &outputs[i]
		out.stdout.Limit, out.stderr.Limit = keptOutput, keptOutput
		return fleet.Output{Stdout: &out.stdout, Stderr: &out.stderr, Close: func(r fleet.Result) error { return s.finish(starts[i], r.Result, out) }}, nil
	}}
	library := sync.OnceValues(func() (*tasks.Library, error) { return tasks.Open(s.Config) })
	work := func(ctx context.Context, session *fleet.Session) error {
		return s.runJob(ctx, session, starts[session.Index], library)
	}
	for result, err := range s.Fleet.Run(ctx, hosts, work, rollout) {
		if err != nil {
			return s.failAll(starts, err)
		}
		out := &outputs[result.Index]
		result.Stdout, result.Stderr, *out = out.stdout.Bytes, out.stderr.Bytes, output{}
		t.Report(starts[result.Index].job, result)
	}
	return nil
}

type output struct {
	stdout, stderr capped.Buffer
	// neverDialled is set if a fault on this machine kept the job from starting.
	neverDialled bool
}

// failAll records that no job could begin, and returns the cause.
func (s *Scheduler) failAll(starts []start, cause error) error {
	errs := []error{cause}
	for _, start := range starts {
		errs = append(errs, s.finish(start, sshrun.ResultOf(cause), &output{neverDialled: true}))
	}
	return errors.Join(errs...)
}

func (s *Scheduler) runJob(ctx context.Context, session *fleet.Session, start start, library func() (*tasks.Library, error)) error {
	j := start.job
	if j.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, j.timeout)
		defer cancel()
	}
	session.As.Sudo = j.Sudo
	if j.Sudo || j.Apply { // a job has no flags, so the host's own sudo_user and tty hold
		session.As = session.HostAs()
	}
	session.As.Mark = "roster-job-" + start.last.Mark
	conn, err := session.Conn(ctx)
	if err != nil {
		return err
	}
	if start.last.Lingering {
		if err := refuseOverlap(ctx, conn, session.As); err != nil {
			return err
		}
	}
	if !j.Apply {
		return conn.Run(ctx, sshrun.Command{Line: j.Command, As: session.As, Stdout: session.Stdout, Stderr: session.Stderr})
	}
	l, err := library()
	if err != nil {
		return err
	}
	return l.Apply(ctx, session, tasks.ApplyOptions{Tasks: j.Tasks, StateDir: s.StateDir})
}

// refuseOverlap looks on the host for an earlier run of a job. A dropped connection or a killed roster leaves it running.
func refuseOverlap(ctx context.Context, conn *sshrun.Conn, as sshrun.As) error {
	running, err := conn.Marked(ctx, as.Mark, as)
	switch {
	case err != nil:
		return fmt.Errorf("an earlier run was lost, and %w: %w", sshrun.ErrStillRunning, err)
	case running:
		return fmt.Errorf("not started, because an earlier run was lost and its shell is still there: %w", sshrun.ErrStillRunning)
	}
	return nil
}
