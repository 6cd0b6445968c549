package schedule

import (
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// recordRunID stores the journal's id in each host's record, so that the rollout can be found if roster is killed.
func (b *batch) recordRunID(id string) {
	b.runID = id
	for _, hj := range b.jobs {
		hj.last.Run = id
	}
	b.scheduler.saveProgress(b.jobs)
}

// saveProgress saves the record of each job. If that fails, it logs an alert and the job continues.
func (s *Scheduler) saveProgress(jobs []hostJob) {
	for i, err := range s.saveAll(jobs) {
		if err != nil {
			s.alert(fmt.Sprintf("job %s: its progress on %s cannot be recorded: %s", jobs[i].job.Name, jobs[i].host.Name, err))
		}
	}
}

// saveAll saves the record of each job, and returns an error or nil for each.
func (s *Scheduler) saveAll(jobs []hostJob) []error {
	errs := make([]error, len(jobs))
	var writes errgroup.Group
	writes.SetLimit(s.store.Parallel())
	for i, hj := range jobs {
		writes.Go(func() error {
			errs[i] = s.save(hj.last)
			return nil
		})
	}
	_ = writes.Wait()
	return errs
}

// save stores a job's record, unless another process has taken over, and may have started the job again.
func (s *Scheduler) save(result *store.JobResult) error {
	if s.lock == nil {
		return s.store.SaveJobResult(result)
	}
	return s.lock.Write(s.ctx, func() error { return s.store.SaveJobResult(result) })
}

// recordResult saves a job's result and output. The argument out is nil if a local error stopped the run from
// beginning. Calls may be concurrent.
func (b *batch) recordResult(hj hostJob, r fleet.Result, out *output) error {
	last := *hj.last
	last.Status = r.Status
	last.Seconds = float64(r.Duration.Milliseconds()) / 1000
	last.Stage = r.Stage
	last.Notes = nil
	for _, note := range r.Notes {
		last.Notes = append(last.Notes, string(r.Hide([]byte(note), false)))
	}
	if out != nil {
		out.hideSecrets(r)
		last.Stdout = out.stdout.Bytes
		last.Stderr = out.stderr.Bytes
		last.Truncated = out.stdout.Truncated || out.stderr.Truncated
	}
	// Only a check on the host itself can show that an earlier, lost run has ended.
	hostChecked := out != nil && r.Status != sshrun.Unreachable && r.Status != sshrun.Skipped
	if hostChecked {
		last.MayBeRunning = false
	}
	if errors.Is(r.Err, sshrun.ErrStillRunning) {
		last.MayBeRunning = true
	}
	if r.Exit >= 0 {
		last.Exit = &r.Exit
	}
	if r.Err != nil {
		last.Error = string(r.Hide([]byte(r.Err.Error()), false))
	}
	if err := b.scheduler.save(&last); err != nil {
		return fmt.Errorf("its result cannot be recorded: %w", err)
	}
	return nil
}

// failAll records that none of the batch's jobs could begin. It returns the cause, with any error in recording it.
func (b *batch) failAll(cause error) error {
	errs := []error{cause}
	for _, hj := range b.jobs {
		errs = append(errs, b.recordResult(hj, fleet.Result{Result: sshrun.ResultOf(cause)}, nil))
	}
	return errors.Join(errs...)
}
