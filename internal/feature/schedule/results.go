package schedule

import (
	"errors"
	"fmt"

	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// recordRunID stores the journal's id in each host's record, so that the rollout can be found if roster is killed.
func (b *batch) recordRunID(id string) {
	b.runID = id
	for _, hj := range b.jobs {
		hj.last.Run = id
		b.scheduler.saveProgress(hj)
	}
}

// saveProgress saves hj.last. If that fails, it logs an alert and the job continues.
func (s *Scheduler) saveProgress(hj hostJob) {
	if err := s.store.SaveJobResult(hj.last); err != nil {
		s.alert(fmt.Sprintf("job %s: its progress on %s cannot be recorded: %s", hj.job.Name, hj.host.Name, err))
	}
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
	if err := b.scheduler.store.SaveJobResult(&last); err != nil {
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
