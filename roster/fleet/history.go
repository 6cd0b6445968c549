package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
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
	journal.Summary
	Running, Abandoned bool
	// Results holds one result for each host. Each Host has only its names and its identity.
	Results []Result
	// Took is the time from the run's start to its last entry.
	Took time.Duration

	journal *journal.Run
}

// HasHost reports whether the run included a host whose name or instance id matches a glob.
func (r *RecordedRun) HasHost(pattern glob.Glob) bool {
	return slices.ContainsFunc(r.journal.Hosts, func(m journal.Member) bool {
		return pattern.Match(m.Name) || m.ID != "" && (pattern.Match(m.ID) || pattern.Match(recordedHost(m).BareName))
	})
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
		Summary:   stored.Summary,
		Abandoned: stored.Abandoned,
		Running:   stored.Running,
		Took:      max(stored.Changed.Sub(stored.Time), time.Millisecond),
		journal:   stored,
	}
	for i := range stored.Entries {
		run.Results = append(run.Results, recordedResult(stored, i))
	}
	return run, nil
}

// maxIdle is how long a run may have been idle, and still be resumed without being named.
const maxIdle = 24 * time.Hour

// RunToResume returns the caller's latest rollout if that is unfinished, and otherwise their last run.
func (f *Fleet) RunToResume() (*RecordedRun, error) {
	run, err := f.unfinishedRollout()
	if run == nil && err == nil {
		run, err = f.Recorded(journal.Last)
	}
	if err != nil {
		return nil, err
	}
	if run.isUnfinished() && !run.Running && f.store.Now().Sub(run.journal.Changed) > maxIdle {
		return nil, fmt.Errorf("run %s (%.60s) has been idle for more than a day; if you mean that run, give its id",
			run.ID, run.Work)
	}
	return run, nil
}

// unfinishedRollout returns the caller's latest rollout, or nil if there is none or it is finished.
func (f *Fleet) unfinishedRollout() (*RecordedRun, error) {
	runs, err := f.runs()
	if err != nil {
		return nil, err
	}
	last, err := runs.Last.Get()
	if err != nil || last.Rollout == "" {
		return nil, err
	}
	run, err := f.Recorded(last.Rollout)
	if err != nil || !run.isUnfinished() {
		return nil, err
	}
	return run, nil
}

func (r *RecordedRun) isUnfinished() bool {
	return !r.Abandoned && slices.ContainsFunc(r.Results, func(r Result) bool { return r.Status != sshrun.OK })
}

// Stop lets a rollout's running hosts finish, and starts no more. With abandon, the run cannot be resumed either.
// It reports whether the run was in progress.
func (f *Fleet) Stop(run *RecordedRun, abandon bool) (wasRunning bool, err error) {
	err = f.claims.Stop(run.ID)
	wasRunning = err == nil
	switch {
	case errors.Is(err, claims.ErrNotRunning) && run.Running && !run.Rollout:
		return false, fmt.Errorf("run %s is not a rollout, so only Ctrl-C or a signal stops it", run.ID)
	case err != nil && !errors.Is(err, claims.ErrNotRunning):
		return false, err
	case !abandon:
		return wasRunning, nil
	}
	runs, _ := f.runs() // the run was read from there
	return wasRunning, runs.Abandon(run.ID)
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

func recordedHost(m journal.Member) *roster.Host {
	h := &roster.Host{Name: m.Name, BareName: m.Name}
	if m.ID != "" {
		h.BareName = strings.TrimSuffix(m.Name, "-"+m.ID)
		h.Instance = &providers.Instance{Driver: m.Driver, Account: m.Account, ID: m.ID}
	}
	return h
}

func recordedResult(run *journal.Run, host int) Result {
	entry := run.Entries[host]
	result := Result{
		Result:    entry.Outcome(run.Running),
		Host:      recordedHost(run.Hosts[host]),
		Stage:     string(rollout.PendingStage(entry, run.Stages)),
		Index:     host,
		History:   run.History[host],
		Down:      entry.Boot != "",
		Rebooted:  entry.Rebooted,
		Drained:   entry.Drained,
		Patch:     entry.Patch,
		Resumable: !run.Running && !run.Abandoned && isResumable(entry, run.Durable),
	}
	output := entry.OutputSoFar()
	result.Stdout = output.Stdout
	result.Stderr = output.Stderr
	result.Truncated = output.Truncated
	stored := entry.Result
	if stored == nil {
		result.OutputDropped = !output.Kept
		if entry.Drained {
			result.Notes = []string{"it is drained"}
		}
		return result
	}
	result.OutputDropped = !stored.Kept && (stored.Status == sshrun.OK || run.HadInput())
	result.Stage = string(stored.Stage)
	result.Copied = stored.Copied
	_ = json.Unmarshal(stored.Steps, &result.Steps) // most work has no steps
	return result
}

// isResumable reports whether resuming a run would run a host, even if no retries are requested.
func isResumable(entry journal.Entry, durable bool) bool {
	return rollout.ActionFor(entry, durable, rollout.Retries{}).Runs()
}
