package sshrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A Job is the work for one host. It should return when ctx ends, as the methods of Conn do.
type Job func(ctx context.Context, c *Conn, out Output) error

// Output is where a job's text goes. Each writer is used by one goroutine at a time.
type Output struct{ Stdout, Stderr io.Writer }

// A Task is a job and its host.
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
type Observer interface {
	// Started is called before the host is dialled. An error fails the task.
	Started(task int) (Output, error)
	// Finished is called exactly once for every task, whether or not it started.
	Finished(task int, r Result)
}

// A Runner schedules tasks.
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
func (r *Runner) Waves(n int) []int {
	var waves []int
	for size := cmp.Or(r.Canary, r.Batch, n); n > 0; size = cmp.Or(r.Batch, n) {
		waves, n = append(waves, min(size, n)), n-size
	}
	return waves
}

// Run runs tasks in order, and returns when each has finished. Once ctx ends,
// running jobs are stopped and the rest are Skipped.
func (r *Runner) Run(ctx context.Context, tasks []Task, o Observer) {
	var notOK atomic.Int64
	halted := func() error {
		if r.MaxFail != nil && notOK.Load() > int64(*r.MaxFail) {
			return cmp.Or(interrupted(ctx), error(&Error{Status: Skipped, Err: ErrBudget}))
		}
		return interrupted(ctx)
	}
	slots := make(chan struct{}, cmp.Or(r.Parallel, 100))
	next := 0
	for _, size := range r.Waves(len(tasks)) {
		if next > 0 && halted() == nil {
			sleep(ctx, r.Pause)
		}
		var wave sync.WaitGroup
		for i := next; i < next+size; i++ {
			// The budget is checked with the slot in hand, and spent before the slot is given back.
			slots <- struct{}{}
			if err := halted(); err != nil {
				o.Finished(i, ResultOf(err))
				<-slots
				continue
			}
			wave.Go(func() {
				result := r.runTask(ctx, i, tasks[i], o)
				if result.Status != OK {
					notOK.Add(1)
				}
				o.Finished(i, result)
				<-slots
			})
		}
		wave.Wait()
		next += size
	}
}

func (r *Runner) runTask(ctx context.Context, i int, task Task, o Observer) (result Result) {
	began := time.Now()
	defer func() {
		if fault := recover(); fault != nil {
			result = ResultOf(&Error{Status: Lost, Err: fmt.Errorf("internal error: %v", fault)})
		}
		result.Duration = time.Since(began)
	}()
	out, err := o.Started(i)
	if err = cmp.Or(task.Err, err); err != nil {
		return ResultOf(err)
	}
	conn, err := r.Dialer.Dial(ctx, task.Target)
	if err != nil {
		return ResultOf(err)
	}
	defer conn.Close()
	if err = task.run(ctx, conn, out); err == nil && task.Health != nil {
		err = task.Health.await(ctx, r.Dialer, conn)
	}
	result = ResultOf(err)
	if result.Notes = conn.takeNotes(); errors.Is(err, ErrHealth) {
		result.Exit = 0 // the work's own status
	}
	return result
}

func (t Task) run(ctx context.Context, conn *Conn, out Output) error {
	if t.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.Timeout)
		defer cancel()
	}
	return t.Job(ctx, conn, out)
}
