package fleet

import (
	"encoding/json"
	"time"

	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
)

// History lists the recorded runs, newest first. It logs a warning for each run that cannot be read.
func (f *Fleet) History() ([]journal.Listed, error) {
	runs, err := f.runs()
	if err != nil {
		return nil, err
	}
	return runs.List(func(unreadable error) { f.options.Log.Warn(unreadable.Error()) })
}

// A RecordedRun is a run that has been read from its journal.
type RecordedRun struct {
	ID      string
	Running bool
	// Results holds one result for each host. In each Host, only the Name is set.
	Results []Result
	// Took is the time from the run's start to its last entry.
	Took time.Duration

	journal *journal.Run
}

// Spec returns what the run was asked to do.
func (r *RecordedRun) Spec() (*spec.Spec, error) { return store.SpecOf(r.journal) }

// Recorded reads a run. ref is a run's id, a prefix of one, or "last". It asks no cloud.
func (f *Fleet) Recorded(ref string) (*RecordedRun, error) {
	stored, err := f.readRun(ref)
	if err != nil {
		return nil, err
	}
	run := &RecordedRun{
		ID:      stored.ID,
		Running: stored.Running,
		Took:    max(stored.Changed.Sub(stored.Time), time.Millisecond),
		journal: stored,
	}
	for i := range stored.Entries {
		run.Results = append(run.Results, recordedResult(stored, i))
	}
	return run, nil
}

func (f *Fleet) readRun(ref string) (*journal.Run, error) {
	runs, err := f.runs()
	if err != nil {
		return nil, err
	}
	id, err := runs.Find(ref)
	if err != nil {
		return nil, err
	}
	run, err := runs.Read(id)
	if err == nil {
		run.ID = id // if the journal was copied to another name, the file name wins over the id inside
	}
	return run, err
}

func recordedResult(run *journal.Run, host int) Result {
	entry := run.Entries[host]
	result := Result{
		Result:    entry.Outcome(run.Running),
		Host:      &roster.Host{Name: run.Hosts[host].Name},
		Stage:     string(rollout.PendingStage(entry, run.Stages)),
		Rebooted:  entry.Rebooted,
		Drained:   entry.Drained,
		Resumable: !run.Running && isResumable(entry, run.Durable),
	}
	stored := entry.Result
	if stored == nil {
		if entry.Drained {
			result.Notes = []string{"it is drained"}
		}
		return result
	}
	result.Stage = string(stored.Stage)
	result.Stdout = stored.Stdout
	result.Stderr = stored.Stderr
	result.Truncated = stored.Truncated
	result.Copied = stored.Copied
	_ = json.Unmarshal(stored.Steps, &result.Steps) // most work has no steps
	return result
}

// isResumable reports whether resuming a run would run a host, even if no retries are requested.
func isResumable(entry journal.Entry, durable bool) bool {
	return rollout.ActionFor(entry, durable, rollout.Retries{}).Runs()
}
