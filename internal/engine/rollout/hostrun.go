// Package rollout takes each host through the stages of a run, and works out how to resume a run that was cut short.
//
// It reaches a host only through the [Host] interface, so that tests can simulate a fleet. One rule keeps the
// journal accurate if roster is killed: an entry is synced to disk before the action that it announces begins.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// A Host performs the operations that the stages consist of. [sshrun.ResultOf] classifies its errors.
type Host interface {
	Login(ctx context.Context) error
	// Hook runs the Before or After command once for each name. If it is called again with the same name, even by
	// another process, it waits for the first command and returns its outcome, unless that command was interrupted.
	Hook(ctx context.Context, stage journal.Stage, name string) error
	// Work does the host's work. Durable work is started or resumed through [HostRun.RunDurably].
	Work(ctx context.Context, r *HostRun) error
	NeedsReboot(ctx context.Context) (bool, error)
	// LockForReboot waits until no other host uses this one as a jump host,
	// and keeps others from doing so until this host's run ends.
	LockForReboot(ctx context.Context) error
	// AwaitBoot waits until the host's boot id differs from oldID, and returns it.
	AwaitBoot(ctx context.Context, oldID string) (string, error)
	Reboot(ctx context.Context) error
	Health(ctx context.Context) error
}

// A Recorder writes the journal of the run.
type Recorder interface {
	Add(journal.Entry)
	// Sync flushes the entries to disk. It returns false if it could not because the run has been abandoned.
	Sync() bool
}

// Stages says which stages each host goes through.
type Stages struct {
	// Order lists the stages in use.
	Order []journal.Stage
	// OKExit lists the exit statuses of the work that count as success, besides 0.
	OKExit        []int
	RebootTimeout time.Duration
}

// A HostRun takes one host through the stages, starting from the point that its journal entry has reached.
type HostRun struct {
	Stages
	Host     Host
	Recorder Recorder
	// RunID is the id of the whole run. It is part of [HostRun.Name].
	RunID string
	// OnStage, if set, is called as each stage begins.
	OnStage func(journal.Stage)

	journal.Entry
	// Down is set if an earlier run left the host down, so that this run has no boot id for it. A login clears it.
	Down bool
	// FailedStage is the stage that did not pass, once Run has returned an error.
	FailedStage journal.Stage
	// previousAttempt is the host's entry from before Retry was called, or nil if this is no retry.
	previousAttempt *journal.Entry
}

var errInterrupted = &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}

// Retry makes the host start again from the first stage. If it was left drained or down, it still counts as such.
func (r *HostRun) Retry() {
	r.previousAttempt = new(r.storedEntry())
	r.Entry = journal.Entry{
		Host:    r.Entry.Host,
		Attempt: r.Attempt + 1,
		Drained: r.Drained,
		Boot:    r.Boot,
		Made:    r.Made,
	}
}

// Name returns a name that is unique to this run, host and attempt.
// It identifies the things that must start only once: hooks and durable commands.
func (r *HostRun) Name() string { return r.attemptName(r.Attempt) }

func (r *HostRun) attemptName(attempt int) string {
	return fmt.Sprint(r.RunID, "-", r.Entry.Host, "-", attempt)
}

// MayBeDown reports whether a reboot may have begun, and the host has not been seen since.
func (r *HostRun) MayBeDown() bool { return r.Down || r.Boot != "" }

// OutOfService reports whether the host is drained or may be down.
func (r *HostRun) OutOfService() bool { return r.Drained || r.MayBeDown() }

// started reports whether the host has entered any stage. The login does not count, because it changes nothing.
func (r *HostRun) started() bool { return r.Stage != "" }

// Run runs the remaining stages, and stops at the first that does not pass. The caller must then call End.
func (r *HostRun) Run(ctx context.Context) error {
	r.Result = nil
	r.Paused = false
	if !r.started() {
		if err := r.login(ctx); err != nil {
			r.FailedStage = journal.Login
			return err
		}
	}
	for _, stage := range r.remainingStages() {
		if err := r.runStage(ctx, stage); err != nil {
			r.FailedStage = stage
			return err
		}
	}
	return nil
}

func (r *HostRun) remainingStages() []journal.Stage {
	if !r.started() {
		return r.Order
	}
	current := slices.Index(r.Order, r.Stage)
	if r.Passed {
		return r.Order[current+1:]
	}
	return r.Order[current:]
}

func (r *HostRun) login(ctx context.Context) error {
	r.reportStage(journal.Login)
	if err := r.Host.Login(ctx); err != nil {
		return err
	}
	// The login proves that the host is up, even if an earlier run or attempt left it down.
	r.Down = false
	r.Boot = ""
	return nil
}

func (r *HostRun) reportStage(stage journal.Stage) {
	if r.OnStage != nil {
		r.OnStage(stage)
	}
}

// runStage runs one stage, and keeps the entry up to date.
func (r *HostRun) runStage(ctx context.Context, stage journal.Stage) error {
	entryBefore := r.Entry
	r.reportStage(stage)
	err := r.enterStage(ctx, stage)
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
func (r *HostRun) enterStage(ctx context.Context, stage journal.Stage) error {
	if ctx.Err() != nil {
		return errInterrupted
	}
	r.Stage = stage
	r.Passed = false
	if stage == journal.Before {
		r.Drained = true
	}
	return r.recordAndSync()
}

func (r *HostRun) doStage(ctx context.Context, stage journal.Stage) error {
	switch stage {
	case journal.Work:
		return r.work(ctx)
	case journal.Reboot:
		return r.reboot(ctx)
	case journal.Health:
		return r.Host.Health(ctx)
	}
	return r.Host.Hook(ctx, stage, r.Name())
}

func (r *HostRun) passStage(stage journal.Stage) {
	r.Passed = true
	// A host that has passed the last stage is back in service, even if there is no After hook.
	if stage == r.Order[len(r.Order)-1] {
		r.Drained = false
	}
	r.Record()
}

// postponeStage handles a stage that failed before it could do anything, so that a resumed run tries it again.
// It returns the error to report for the host.
func (r *HostRun) postponeStage(stage journal.Stage, entryBefore journal.Entry, err error) error {
	wasResumed := entryBefore.Stage == stage
	changedHost := r.Folder != "" || r.Boot != ""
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

func (r *HostRun) work(ctx context.Context) error {
	err := r.Host.Work(ctx, r)
	if code, exited := exitStatus(err); exited {
		r.Exit = &code
		if slices.Contains(r.OKExit, code) {
			return nil
		}
	}
	return err
}

// exitStatus returns the exit status of work that ran to its end. An exit status that
// is wrapped in another error does not count, because it comes from sudo or the shell.
func exitStatus(err error) (code int, exited bool) {
	if exit := sshrun.CommandExit(err); exit != nil {
		return exit.Code, true
	}
	return 0, err == nil
}

var skipErrors = map[waves.Reason]error{
	waves.Interrupted:         sshrun.ErrInterrupted,
	waves.TooManyFailed:       cause.ErrMaxFail,
	waves.TooManyOutOfService: cause.ErrTooManyOutOfService,
	waves.CanaryFailed:        cause.ErrCanary,
}

// Skip is called instead of Run for a host that may not start now. It returns the error to report for the host.
func (r *HostRun) Skip(reason waves.Reason) error {
	err := skipErrors[reason]
	if !r.started() {
		return &sshrun.Error{Status: sshrun.Skipped, Err: err}
	}
	// The host started before the run was resumed. The status "skipped" would claim that nothing began on it.
	r.Paused = true
	r.FailedStage = PendingStage(r.Entry, r.Order)
	return &sshrun.Error{Status: sshrun.Lost, Err: fmt.Errorf("it cannot be resumed: %w", err)}
}

// End records the host's result. If a retry did not get as far as its first stage,
// the entry of the previous attempt is kept instead, because it says more about the state of the host.
func (r *HostRun) End(result *journal.Result) {
	if r.previousAttempt != nil && !r.started() {
		r.Restore(*r.previousAttempt)
	} else {
		r.Result = result
	}
	r.Record()
}
