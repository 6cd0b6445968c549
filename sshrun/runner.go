package sshrun

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/cloudroster/roster/internal/waves"
)

// A Job is the work for one host. It should return when ctx ends, as the methods of Conn do.
//
// Deprecated: It serves only [Runner].
type Job func(ctx context.Context, c *Conn, out Output) error

// Output is where a job's text goes. Each writer is used by one goroutine at a time.
//
// Deprecated: It serves only [Runner].
type Output struct{ Stdout, Stderr io.Writer }

// A Task is a job and its host.
//
// Deprecated: It serves only [Runner].
type Task struct {
	Target *Target
	Job    Job
	// Timeout bounds the job, not the login. Zero is no bound.
	Timeout time.Duration
	// Health, if set, must pass after the job.
	Health *Health
	// Err, if set, is the task's result when its turn comes, and nothing is dialled.
	Err error
}

// An Observer follows a run. Its methods are called from many goroutines at once, with the index of a task.
//
// Deprecated: It serves only [Runner].
type Observer interface {
	// Started is called before the host is dialled. An error fails the task.
	Started(task int) (Output, error)
	// Finished is called exactly once for every task, whether or not it started.
	Finished(task int, r Result)
}

// A Runner schedules tasks, each on a connection of its own.
//
// Deprecated: Use Fleet.Run of package roster/fleet, whose work can log in again
// and whose connections can outlive a job. For hosts that no config describes, use [Remote].
type Runner struct {
	Dialer *Dialer
	// Parallel is the most hosts at once. Zero is 100.
	Parallel int
	// Canary is the size of the first wave, and Batch that of the others. Zero is no such wave.
	Canary, Batch int
	// Pause is the time between waves.
	Pause time.Duration
	// MaxFail, if set, is how many tasks may be not OK before no further one starts.
	MaxFail *int
}

// Waves returns the size of each wave for n tasks.
func (r *Runner) Waves(n int) []int { return waves.Split(n, r.Canary, r.Batch) }

// Run runs tasks in order, and returns when each has finished. Once ctx ends,
// running jobs are stopped and the rest are Skipped.
func (r *Runner) Run(ctx context.Context, tasks []Task, o Observer) {
	results := make([]Result, len(tasks))
	waves.Schedule{
		Waves: waves.Plan(waves.InOrder(len(tasks)), r.Canary, r.Batch), Parallel: cmp.Or(r.Parallel, 100), Pause: r.Pause, MaxFail: r.MaxFail,
		Work: func(i int) waves.Outcome {
			remote := r.Dialer.Remote(tasks[i].Target)
			defer remote.Disconnect()
			results[i] = remote.Do(func() error { return tasks[i].attempt(ctx, i, remote, o) })
			return waves.Outcome{OK: results[i].Status == OK}
		},
		Skip: func(i int, _ waves.Reason) {
			results[i] = ResultOf(cmp.Or(interrupted(ctx), error(&Error{Status: Skipped, Err: ErrBudget})))
		},
		Done: func(i int) { o.Finished(i, results[i]) },
	}.Run(ctx)
}

func (t Task) attempt(ctx context.Context, index int, remote *Remote, o Observer) error {
	out, err := o.Started(index)
	if err := cmp.Or(t.Err, err); err != nil {
		return err
	}
	conn, err := remote.Conn(ctx)
	if err != nil {
		return err
	}
	if err := t.run(ctx, conn, out); err != nil || t.Health == nil {
		return err
	}
	return t.Health.Await(ctx, remote)
}

func (t Task) run(ctx context.Context, conn *Conn, out Output) error {
	if t.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.Timeout)
		defer cancel()
	}
	return t.Job(ctx, conn, out)
}
