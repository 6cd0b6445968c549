package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

func (f *Fleet) runs() (journal.Runs, error) {
	runs, err := f.store.Runs()
	if err != nil {
		return runs, errs.OfKind(ErrConfig, err)
	}
	return runs, f.claims.Ready()
}

func (f *Fleet) alertNotRecorded(err error) {
	if errors.Is(err, cause.ErrCutOff) { // the run reports that itself
		return
	}
	f.alert("the run cannot be recorded, so @failed, history and resume will not know of it: " + err.Error())
}

// openJournal gives the run the state of each host, and a journal if the run is recorded.
func (r *run) openJournal(ctx context.Context) (err error) {
	r.hostRuns = make([]rollout.HostRun, len(r.hosts))
	for i := range r.hostRuns {
		r.hostRuns[i].Entry.Host = i
	}
	switch {
	case r.Resume != nil:
		err = r.reopenJournal(ctx)
	case r.Record != nil:
		err = r.createJournal(ctx)
	}
	if err != nil {
		return err
	}
	for i := range r.hostRuns {
		hostRun := &r.hostRuns[i]
		hostRun.Stages = r.stages
		hostRun.RunID = r.id
		hostRun.Recorder = recorder{Writer: r.journal, lock: r.heldLock(), ctx: ctx}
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
func (r *run) createJournal(ctx context.Context) error {
	w, err := r.beginJournal(ctx)
	switch {
	case err == nil:
		return r.useJournal(w)
	case errors.Is(err, ErrConfig):
		return err
	case r.needsJournal():
		return r.fleet.cannotRecord(err)
	}
	r.fleet.alertNotRecorded(err)
	return nil
}

func (r *run) beginJournal(ctx context.Context) (*journal.Writer, error) {
	runs, err := r.fleet.runs()
	if errors.Is(err, ErrConfig) {
		return nil, err
	}
	// A scheduled job runs in the background, so it must not change which run the user's @failed refers to.
	// After a release, a plain resume still means the rollout that left the hosts.
	runs.KeepLast = r.isScheduled() || r.isRelease()
	if err != nil {
		runs.ForgetLast()
		return nil, err
	}
	// Absent hosts get their own waves at the end, in case the run is resumed after they have been started.
	absentWaves := waves.Plan([][]int{absentIndexes(r.hosts)}, 0, cmp.Or(r.batch(), r.Canary))
	plan := journal.Plan{
		Hosts:   journal.Members(r.hosts),
		Waves:   slices.Concat(r.schedule.Waves, absentWaves),
		Stages:  r.stages.Order,
		Durable: r.Durable,
		Spec:    r.spec,
	}
	return runs.Begin(ctx, r.summary(), plan, r.journalOptions())
}

func (r *run) journalOptions() journal.Options {
	return journal.Options{
		Required:  r.lock != nil || r.Durable,
		Warn:      r.fleet.alertNotRecorded,
		DiskError: r.fleet.simulation.DiskError,
	}
}

// A recorder lets a stage begin only while the run still has its journal and its lock. Either may be nil.
type recorder struct {
	*journal.Writer
	lock *claims.Lock
	ctx  context.Context
}

func (r recorder) Sync() error {
	if err := r.Writer.Sync(); err != nil || r.lock == nil {
		return err
	}
	return r.lock.Confirm(r.ctx)
}

// heldLock returns the rollout's lock, or else that of the scheduled jobs, or nil.
func (r *run) heldLock() *claims.Lock { return cmp.Or(r.lock, r.needs.JobLock) }

// cutOff returns an error that wraps [cause.ErrCutOff] once the run may start nothing more.
func (r *run) cutOff() error {
	if lock := r.heldLock(); lock != nil {
		return cmp.Or(r.journal.Err(), lock.Err())
	}
	return r.journal.Err()
}

// finishJournal waits for the last entries. If the run was cut off, it says which hosts are left out of service.
func (r *run) finishJournal() {
	_ = r.journal.Sync() // Close reports a journal that cannot be written
	err := r.cutOff()
	if err == nil {
		return
	}
	var left []string
	for i := range r.hostRuns {
		if r.hostRuns[i].Outage().Exists() {
			left = append(left, r.hosts[i].Name)
		}
	}
	if len(left) > 0 {
		err = fmt.Errorf("%w; it leaves %s out of service", err, target.Fold(left))
	}
	r.fleet.alert(err.Error())
}

// useJournal makes w the run's journal, which is closed when the run's operation ends.
func (r *run) useJournal(w *journal.Writer) error {
	if err := r.op.attachJournal(w); err != nil {
		return err
	}
	r.journal = w
	return nil
}

func (r *run) isScheduled() bool { return r.spec != nil && r.spec.Work.Job != "" }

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
	s.Time = r.fleet.store.Now().UTC()
	s.User = caller.User
	s.Actor = caller.Actor
	s.Machine = caller.Machine
	return s
}

func (f *Fleet) cannotRecord(err error) error {
	err = fmt.Errorf("nothing was started, because the run cannot be recorded and so could not be resumed: %w", err)
	if f.store.IsShared() { // the error says what to do
		return err
	}
	return fmt.Errorf("%w; free some space, or use another --state-dir", err)
}

// claimedRuns returns the ids of the runs that have hosts locked or out of service. Their journals must be kept.
func (f *Fleet) claimedRuns() ([]string, error) {
	d, err := f.claims.Read()
	if err != nil {
		return nil, err
	}
	return slices.Collect(maps.Keys(d.Runs)), nil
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
		return hostRun.Status() != sshrun.OK && (r.Durable || hostRun.InHook())
	})
}
