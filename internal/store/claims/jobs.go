package claims

import (
	"context"
	"fmt"
	"slices"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/roster"
)

// BeginJob records that a scheduled job is about to run on a host.
// It returns an error that wraps [cause.ErrBusy] if a rollout is working on the host.
func (l *Lock) BeginJob(ctx context.Context, job Job) error {
	return l.begin(ctx, func(d *Document) error {
		if h := d.Host(job.Identity); h != nil && h.Working {
			return fmt.Errorf("%w: run %s", cause.ErrBusy, h.Run)
		}
		job.Run = l.run
		job.Since = d.now
		// The job looks for its own earlier run. A write that seemed to fail may have added it already.
		d.endJobs(func(j Job) bool { return j.isSame(job) && (j.Lost || j.Run == l.run) }, false)
		d.Jobs = append(d.Jobs, job)
		return nil
	})
}

// EndJob records that roster has stopped watching a scheduled job. If that fails, the record stays until Close.
func (l *Lock) EndJob(job Job, mayBeRunning bool) {
	_ = l.update(func(d *Document) error {
		d.endJobs(func(j Job) bool { return j.isSame(job) && j.Run == l.run }, mayBeRunning)
		return nil
	})
}

// LostJobs returns the scheduled jobs that were lost on a host, as far as this process has seen.
func (l *Lock) LostJobs(host roster.Identity) []Job {
	l.table.mu.Lock()
	defer l.table.mu.Unlock()
	return slices.Clone(l.table.lostJobs[host])
}

// ForgetJob records that a lost job has ended. If that fails, the next rollout looks again.
func (l *Lock) ForgetJob(job Job) {
	_ = l.update(func(d *Document) error {
		d.endJobs(func(j Job) bool { return j.Lost && j.isSame(job) }, false)
		return nil
	})
}
