package fleet

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

func (f *Fleet) runs() (journal.Runs, error) {
	runs, err := f.store.Runs()
	return runs, ofKind(ErrConfig, err)
}

func (f *Fleet) alertNotRecorded(err error) {
	f.alert("the run cannot be recorded, so @failed, history and resume will not know of it: " + err.Error())
}

// openJournal gives the run the state of each host, and a journal if the run is recorded.
func (r *run) openJournal() (err error) {
	r.hostRuns = make([]rollout.HostRun, len(r.hosts))
	for i := range r.hostRuns {
		r.hostRuns[i].Entry.Host = i
	}
	switch {
	case r.Resume != nil:
		err = r.reopenJournal()
	case r.Record != nil:
		err = r.createJournal()
	}
	if err != nil {
		return err
	}
	for i := range r.hostRuns {
		hostRun := &r.hostRuns[i]
		hostRun.Stages = r.stages
		hostRun.RunID = r.id
		hostRun.Recorder = r.journal
		hostRun.Halt = r.haltReason
	}
	if r.journal == nil {
		r.scratchDir = filepath.Join(os.TempDir(), "roster-"+rand.Text())
		return nil
	}
	runs, _ := r.fleet.runs() // this cannot fail, because the journal was just opened there
	r.scratchDir = runs.Scratch(r.id)
	r.pruning.Go(func() { runs.Prune(r.fleet.options.History, r.fleet.claimedRuns) })
	if r.Watch.Recorded != nil {
		r.Watch.Recorded(r.id)
	}
	return nil
}

// createJournal starts the journal of a new run. If the journal cannot be written and the run can do without it,
// that is only a warning, because a full disk on this machine must not keep anyone from fixing a fleet.
func (r *run) createJournal() error {
	runs, err := r.fleet.runs()
	if err != nil {
		return err
	}
	// A scheduled job runs in the background, so it must not change which run the user's @failed refers to.
	// After a release, a plain resume still means the rollout that left the hosts.
	runs.KeepLast = r.isScheduled() || r.isRelease()
	// Absent hosts get their own waves at the end, in case the run is resumed after they have been started.
	absentWaves := waves.Plan([][]int{absentIndexes(r.hosts)}, 0, cmp.Or(r.batch(), r.Canary))
	w, err := runs.Begin(r.summary(), journal.Plan{
		Hosts:   journal.Members(r.hosts),
		Waves:   slices.Concat(r.schedule.Waves, absentWaves),
		Stages:  r.stages.Order,
		Durable: r.Durable,
		Spec:    r.spec,
		Request: r.Record.Request,
	})
	if err != nil && r.needsJournal() {
		return cannotRecord(err)
	}
	if err != nil {
		r.fleet.alertNotRecorded(err)
		return nil
	}
	return r.useJournal(w)
}

// useJournal makes w the run's journal, which is closed when the run's operation ends.
func (r *run) useJournal(w *journal.Writer) error {
	if err := r.op.attachJournal(w); err != nil {
		return err
	}
	w.DiskError = r.fleet.simulation.DiskError
	w.Required = r.lock != nil
	r.journal = w
	return nil
}

func (r *run) isScheduled() bool { return r.spec != nil && r.spec.Work.Job != "" }

func (r *run) isRelease() bool { return r.spec != nil && r.spec.Work.Release }

// summary says who is running what.
func (r *run) summary() journal.Summary {
	caller := r.fleet.store.Caller
	s := journal.Summary{ID: r.id, Rollout: r.locksHosts() && !r.isRelease()}
	if r.Resume != nil {
		s = r.Resume.run.Summary
		s.ID = r.id
	} else if r.Record != nil {
		s.Target = r.Record.Target
		s.Work = r.Record.Work
		s.Reason = r.Record.Reason
	}
	s.Time = time.Now().UTC()
	s.User = caller.User
	s.Actor = caller.Actor
	s.Machine = caller.Machine
	return s
}

func cannotRecord(err error) error {
	return fmt.Errorf("nothing was started, because the run cannot be recorded and so could not be resumed: %w; "+
		"free some space, or use another --state-dir", err)
}

// claimedRuns returns the ids of the runs that have hosts locked or out of service. Their journals must be kept.
func (f *Fleet) claimedRuns() ([]string, error) {
	d, err := f.claims.Read()
	if err != nil {
		return nil, err
	}
	return slices.Collect(maps.Keys(d.Runs)), nil
}

// journalResult returns a result in the form that the journal stores.
// For a host that is not ok, and for any host of a rollout, that includes the end of its output, with secrets hidden.
func (r *run) journalResult(result Result, tail *outputTail) *journal.Result {
	stored := journal.NewResult(result.Result)
	stored.Stage = journal.Stage(result.Stage)
	stored.Copied = result.Copied
	if len(result.Steps) > 0 {
		stored.Steps, _ = json.Marshal(result.Steps) // this cannot fail, because steps hold only strings
	}
	if result.Status == sshrun.OK && r.lock == nil || r.journal == nil {
		return stored
	}
	hide := redact.NewValues(result.secrets)
	stored.Error = hide.Hide(stored.Error)
	stored.Notes = slices.Clone(stored.Notes)
	for i, note := range stored.Notes {
		stored.Notes[i] = hide.Hide(note)
	}
	stored.Output = tail.forJournal(result.secrets)
	return stored
}

// journalOutputLimit is how much of the end of each output stream the journal keeps.
const journalOutputLimit = 8 << 10

// An outputTail collects the end of a host's output for the journal.
type outputTail struct {
	stdout, stderr capped.Tail
	wasTruncated   bool
}

// newOutputTail returns a tail that continues from the output that a run recorded before it was resumed.
func newOutputTail(earlier journal.Output) *outputTail {
	t := &outputTail{stdout: capped.Tail{Limit: journalOutputLimit}, stderr: capped.Tail{Limit: journalOutputLimit}}
	_, _ = t.stdout.Write(earlier.Stdout)
	_, _ = t.stderr.Write(earlier.Stderr)
	t.wasTruncated = earlier.Truncated
	return t
}

func (t *outputTail) forJournal(secrets []string) journal.Output {
	hide := redact.NewValues(secrets)
	return journal.Output{
		Kept:      true,
		Stdout:    hide.HideInTail(&t.stdout),
		Stderr:    hide.HideInTail(&t.stderr),
		Truncated: t.wasTruncated || t.stdout.Truncated || t.stderr.Truncated,
	}
}

// cleanUp removes the run's scratch folder, unless resuming the run may need it.
func (r *run) cleanUp() {
	r.pruning.Wait()
	if !r.needsScratchToResume() {
		_ = os.RemoveAll(r.scratchDir)
	}
}

func (r *run) needsScratchToResume() bool {
	if r.journal == nil {
		return false
	}
	if r.journal.Sync() != nil {
		return true
	}
	if r.Resume != nil && len(r.Resume.Skipped) > 0 {
		return true
	}
	return slices.ContainsFunc(r.hostRuns, func(hostRun rollout.HostRun) bool {
		inHook := hostRun.Stage == journal.Before || hostRun.Stage == journal.After
		return hostRun.Status() != sshrun.OK && (r.Durable || inHook)
	})
}
