// Package rollout takes each host through the stages of a run, and works out how to resume a run that was cut short.
//
// It reaches a host only through the [Host] interface, so that tests can simulate a fleet. One rule keeps the
// journal accurate if roster is killed: an entry is synced to disk before the action that it announces begins.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// A Host performs the operations that the stages consist of. [sshrun.ResultOf] classifies its errors.
type Host interface {
	Login(ctx context.Context) error
	// Check finds what would make a later stage fail, such as a sudo that wants a password. It changes nothing.
	Check(ctx context.Context) error
	// Download fetches what the work needs. It reports false if neither the work nor a reboot is due.
	Download(ctx context.Context) (isDue bool, err error)
	// ActiveUnits returns the names of the host's active systemd units, if it has any.
	ActiveUnits(ctx context.Context) ([]string, error)
	// Hook runs the Before or After command. If it is called again with the same name, even by another
	// process, it waits for the first command, and runs another only if that one did not succeed.
	Hook(ctx context.Context, stage journal.Stage, name string) error
	// AwaitHook waits for a hook that another run left running. path is from [claims.Table.HookPath].
	AwaitHook(ctx context.Context, path string) error
	// WorkIsRunning reports whether any work with the given mark is running on the host.
	WorkIsRunning(ctx context.Context, mark string) (bool, error)
	// Work does the host's work. Durable work is started or resumed through [HostRun.RunDurably].
	Work(ctx context.Context, r *HostRun) error
	NeedsReboot(ctx context.Context) (bool, error)
	// LockForReboot waits until no other host uses this one as a jump host,
	// and keeps others from doing so until this host's run ends.
	LockForReboot(ctx context.Context) error
	// AwaitUnblocked waits until no process on the host objects to a reboot.
	AwaitUnblocked(ctx context.Context) error
	// AwaitBoot waits until the host's boot id differs from oldID, and returns it.
	AwaitBoot(ctx context.Context, oldID string) (string, error)
	Reboot(ctx context.Context) error
	// Verify waits until the host has finished starting, and fails if any of the units has failed.
	Verify(ctx context.Context, units []string) error
	Health(ctx context.Context) error
}

// A Recorder writes the journal of the run.
type Recorder interface {
	Add(journal.Entry)
	// Sync flushes the entries to disk. See [journal.Writer.Sync].
	Sync() error
}

// Stages says which stages each host goes through.
type Stages struct {
	// Order lists the stages in use.
	Order []journal.Stage
	// WithoutHook lists those of Before and After that have only load balancers to deal with.
	WithoutHook []journal.Stage
	// Durable is set if the work may be resumed after it has started.
	Durable bool
	// Downloads is set if the work has a Download stage, and WatchesUnits if no active unit may fail.
	Downloads, WatchesUnits bool
	// OKExit lists the exit statuses of the work that count as success, besides 0.
	OKExit        []int
	RebootTimeout time.Duration
}

// A HostRun takes one host through the stages, starting from the point that its journal entry has reached.
type HostRun struct {
	Stages
	Host     Host
	Recorder Recorder
	// RunID is the id of the whole run.
	RunID string
	// OnStage, if set, is called as each stage begins.
	OnStage func(journal.Stage)
	// Output, if set, returns what the host has printed. It is recorded when the work passes, in case roster is then killed.
	Output func() journal.Output

	// Halt, if set, returns why the run may start no more hosts, or zero.
	Halt func() waves.Reason

	// Claim is nil unless the run is a rollout.
	Claim *Claim
	// Balancers is nil unless the rollout takes hosts out of their load balancers, or puts them back.
	Balancers *Balancers
	// CheckReboot, if set, returns an error if a reboot could get the host replaced.
	CheckReboot func(context.Context) error

	journal.Entry
	// FailedStage is the stage that did not pass, once Run has returned an error.
	FailedStage journal.Stage
	// previousAttempt is the host's entry from before Retry was called, or nil if this is no retry.
	previousAttempt *journal.Entry
	// resumedFrom is the entry that was given to Restore, if any.
	resumedFrom *journal.Entry
	// begun is set once this process has passed the checks that come before the host's stages.
	begun bool
	// hasUnwatchedCommand is set while a durable command from before the resume has not been looked at.
	hasUnwatchedCommand bool
	// waited is set if the host has had to wait for a download, or for something that another run was doing.
	waited bool
}

var errInterrupted = &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}

// Restore sets the host's state from a journal entry, in order to resume it.
func (r *HostRun) Restore(entry journal.Entry) {
	r.resumedFrom = &entry
	r.Entry = entry
	r.WorkOutput = journal.Output{} // the journal has it already
	if !r.started() {
		r.Entry = journal.Entry{Host: entry.Host, Attempt: entry.Attempt, Made: entry.Made}
	}
	if entry.Result != nil && !entry.Paused {
		r.Sent = false // the reboot timed out, so it is sent again unless the boot id has changed since
	}
}

// EarlierOutput returns the recorded output of work that finished before the run was resumed.
func (r *HostRun) EarlierOutput() journal.Output {
	if r.resumedFrom == nil || r.Exit == nil {
		return journal.Output{}
	}
	return r.resumedFrom.OutputSoFar()
}

// Retry makes the host start again from the first stage.
func (r *HostRun) Retry() {
	r.previousAttempt = new(r.Entry)
	r.Entry = journal.Entry{Host: r.Entry.Host, Attempt: r.Attempt + 1, Made: r.Made}
	r.Units = r.previousAttempt.Units // the failed work may have stopped some of them
}

// started reports whether the host has entered any stage. The login does not count, because it changes nothing.
func (r *HostRun) started() bool { return r.Stage != "" }

// isInBefore reports whether the Before stage has started, and has not passed.
func (r *HostRun) isInBefore() bool { return r.Stage == journal.Before && !r.Passed }

// isBeforeFirstDrain reports whether the host has yet to pass any stage.
func (r *HostRun) isBeforeFirstDrain() bool { return !r.started() || r.isInBefore() && r.Next == "" }

// Run runs the remaining stages, and stops at the first that does not pass. The caller must then call End.
func (r *HostRun) Run(ctx context.Context) error {
	r.Result = nil
	r.Paused = false
	if err := r.begin(ctx); err != nil {
		r.FailedStage = cmp.Or(r.FailedStage, journal.Login)
		return r.notBegun(err)
	}
	// What one stage finds can add another, so the list is worked out again each time.
	for stages := r.remainingStages(); len(stages) > 0; stages = r.remainingStages() {
		if err := r.runStage(ctx, stages[0], stages); err != nil {
			r.FailedStage = stages[0]
			return err
		}
	}
	r.backInService()
	return nil
}

// remainingStages returns the stages that the host has yet to pass. A rollout's work and reboot need a drained host.
// So Before is left out if an earlier run has drained the host, and is repeated if someone has restored it since.
func (r *HostRun) remainingStages() []journal.Stage {
	remaining := stagesLeft(r.Entry, r.Order)
	if !slices.Contains(r.Order, journal.Before) || r.NothingToDo {
		return remaining
	}
	remaining = slices.DeleteFunc(remaining, func(s journal.Stage) bool { return s == journal.Before })
	beforeIsDue := !r.started() || r.isInBefore()
	disrupts := slices.Contains(remaining, journal.Work) || slices.Contains(remaining, journal.Reboot)
	if fullyDrained := r.Drained && !r.PartlyDrained; !fullyDrained && (beforeIsDue || disrupts) {
		return slices.Insert(remaining, 0, journal.Before)
	}
	return remaining
}

func (r *HostRun) reportStage(stage journal.Stage) {
	r.waited = r.waited || stage == Waiting || stage == journal.Download
	if r.OnStage != nil {
		r.OnStage(stage)
	}
}

// runStage runs one stage, and keeps the entry up to date.
func (r *HostRun) runStage(ctx context.Context, stage journal.Stage, remaining []journal.Stage) error {
	entryBefore := r.Entry
	if stage != journal.Reboot { // that one is reported once it is known to be needed
		r.reportStage(stage)
	}
	var err error
	if stage == journal.Before && r.Balancers != nil {
		var hasBegun bool
		if hasBegun, err = r.enterAndDrain(ctx, remaining); hasBegun {
			entryBefore = r.Entry // the host stays drained, even if its hook does not begin
		}
	} else {
		err = r.enterStage(ctx, stage, remaining)
	}
	if err == nil {
		err = r.doStage(ctx, stage)
	}
	if err == nil {
		r.passStage(stage)
		return nil
	}
	// These two statuses guarantee that the failed operation did not begin.
	if status := sshrun.ResultOf(err).Status; status == sshrun.Unreachable || status == sshrun.Skipped {
		return r.postponeStage(stage, entryBefore, err)
	}
	if errors.Is(err, sshrun.ErrInterrupted) {
		r.Paused = true
	}
	return err
}

// enterStage records on disk that a stage is about to begin.
func (r *HostRun) enterStage(ctx context.Context, stage journal.Stage, remaining []journal.Stage) error {
	if ctx.Err() != nil {
		return errInterrupted
	}
	drainsAgain := stage == journal.Before && r.started() && !r.isInBefore()
	switch {
	case drainsAgain:
		r.Next = remaining[1]
	case stage != journal.Before:
		r.Next = ""
	}
	r.Stage = stage
	r.Passed = false
	r.NoHook = slices.Contains(r.WithoutHook, stage)
	switch stage {
	case journal.Before:
		r.Drained = true
		r.PartlyDrained = true
	case journal.Verify, journal.Health:
		r.Unhealthy = true
	case journal.After:
		r.PartlyDrained = true
	}
	err := r.recordAndSync()
	// These stages are safe to repeat. They run even if the disk is full, so that the host is restored.
	// The reboot stage first only asks whether a reboot is needed, and records itself if so.
	needsNoRecord := stage != journal.Before && stage != journal.Work
	if needsNoRecord && errors.Is(err, errNotRecorded) {
		return nil
	}
	return err
}

func (r *HostRun) doStage(ctx context.Context, stage journal.Stage) error {
	switch stage {
	case journal.Before:
		return r.before(ctx)
	case journal.Work:
		return r.work(ctx)
	case journal.Reboot:
		return r.reboot(ctx)
	case journal.Verify:
		return r.Host.Verify(ctx, r.Units)
	case journal.Health:
		return r.Host.Health(ctx)
	}
	return r.after(ctx)
}

func (r *HostRun) passStage(stage journal.Stage) {
	r.Passed = true
	switch stage {
	case journal.Before:
		r.PartlyDrained = false
	case journal.Verify:
		r.Units = nil
		r.Unhealthy = slices.Contains(r.Order, journal.Health)
	case journal.Health:
		r.Unhealthy = false
	}
	isLast := len(r.remainingStages()) == 0
	if isLast {
		r.backInService()
	}
	entry := r.Entry
	if stage == journal.Work && !isLast && r.Output != nil {
		entry.WorkOutput = r.Output()
	}
	r.Recorder.Add(entry)
}

// backInService is called once a host has passed the last stage, even if that is not an After hook.
func (r *HostRun) backInService() {
	r.Drained = false
	r.PartlyDrained = false
	r.Unhealthy = false
}

// postponeStage handles a stage that failed before it could do anything, so that a resumed run tries it again.
// It returns the error to report for the host.
func (r *HostRun) postponeStage(stage journal.Stage, entryBefore journal.Entry, err error) error {
	wasResumed := entryBefore.Stage == stage && !entryBefore.Passed
	changedHost := stage != journal.Before && (r.Folder != "" || r.Boot != "" || r.Step.Number > 0)
	if !wasResumed && !changedHost {
		r.Entry = entryBefore
	}
	if !r.started() {
		return err
	}
	// Something has been done on the host, so it must not be reported as unreachable or skipped.
	r.Paused = true
	return &sshrun.Error{Status: sshrun.Failed, Err: err}
}

var skipErrors = map[waves.Reason]error{
	waves.Interrupted:         sshrun.ErrInterrupted,
	waves.TooManyFailed:       cause.ErrMaxFail,
	waves.TooManyOutOfService: cause.ErrTooManyOutOfService,
	waves.CanaryFailed:        cause.ErrCanary,
	waves.Stopped:             cause.ErrStopped,
	waves.PastDeadline:        cause.ErrUntil,
	waves.CutOff:              cause.ErrCutOff,
}

// Skip is called instead of Run for a host that may not start now. It returns the error to report for the host.
func (r *HostRun) Skip(reason waves.Reason) error {
	return r.notBegun(skip(skipErrors[reason]))
}

// End records the host's result, and returns the outage that it is left in. If the host's earlier entry
// says more about it, because this process has begun nothing there, that entry is kept instead.
func (r *HostRun) End(result *journal.Result) claims.Outage {
	r.Result = result
	outage := r.Outage()
	switch {
	case r.previousAttempt != nil && !r.started():
		r.Entry = *r.previousAttempt
	case r.resumedFrom != nil && r.resumedFrom.Stage != "" && !r.begun:
		r.Entry = *r.resumedFrom
	}
	r.Record()
	r.endWork(outage)
	return outage
}
