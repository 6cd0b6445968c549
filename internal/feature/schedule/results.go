package schedule

import (
	"errors"
	"fmt"

	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// recordRun stores the journal's id in each host's record, so that the rollout can be found if roster is killed.
func (b *batch) recordRun(id string) {
	b.id = id
	b.begun()
	for _, start := range b.starts {
		start.last.Run = id
		b.update(start)
	}
}

// recordStage is called before a stage begins, so that the next rollout knows of a
// drained or rebooting host even if this one is killed.
func (b *batch) recordStage(start start, stage string) {
	switch stage {
	case "before":
		start.last.Drained = true
	case "reboot":
		start.last.Down = true
	default:
		return
	}
	b.update(start)
}

func (b *batch) update(start start) {
	if err := b.store.SaveJobResult(start.last); err != nil {
		b.alert(fmt.Sprintf("job %s: its progress on %s cannot be recorded: %s", start.job.Name, start.host.Name, err))
	}
}

// finish records a result and its output. Out is nil if a fault on this machine kept the run from beginning.
// Calls may be concurrent.
func (b *batch) finish(start start, r fleet.Result, out *output) error {
	last := *start.last
	last.Runner = ""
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
		last.Drained = r.Drained
		last.Down = r.Down
	}
	nothingLearned := r.Status == sshrun.Unreachable || r.Status == sshrun.Skipped || out == nil
	last.Lingering = errors.Is(r.Err, sshrun.ErrStillRunning) || last.Lingering && nothingLearned
	if r.Exit >= 0 {
		last.Exit = &r.Exit
	}
	if r.Err != nil {
		last.Error = string(r.Hide([]byte(r.Err.Error()), false))
	}
	if err := b.store.SaveJobResult(&last); err != nil {
		return fmt.Errorf("its result cannot be recorded: %w", err)
	}
	return nil
}

// failAll records that no job could begin, and returns the cause.
func (b *batch) failAll(cause error) error {
	errs := []error{cause}
	for _, start := range b.starts {
		errs = append(errs, b.finish(start, fleet.Result{Result: sshrun.ResultOf(cause)}, nil))
	}
	return errors.Join(errs...)
}
