// Package rollout takes hosts through the stages of a run, and works out how a run that was cut short goes on.
//
// It knows a host only as the [Host] interface, so that a simulation can stand in for a fleet. One rule
// keeps the journal true: an entry is on disk before the thing that it announces is done.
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

// A Host does the things that stages are made of. Errors are as in package sshrun.
type Host interface {
	Login(ctx context.Context) error
	// Hook runs the Before or After command once for a name. Called again with that name, even
	// by another process, it waits for that same run and gives its outcome, unless it was interrupted.
	Hook(ctx context.Context, stage journal.Stage, name string) error
	// Work does the host's work, or picks up durable work. That goes through [Turn.Durably].
	Work(ctx context.Context, t *HostRun) error
	NeedsReboot(ctx context.Context) (bool, error)
	// Withdraw waits until no other host depends on this one, and keeps it so until the turn ends.
	Withdraw(ctx context.Context) error
	// AwaitBoot returns the host's boot id once it is not old.
	AwaitBoot(ctx context.Context, old string) (string, error)
	Reboot(ctx context.Context) error
	Health(ctx context.Context) error
}

// A Recorder is the journal of the run.
type Recorder interface {
	Add(journal.Entry)
	// Sync reports false if the entries so far could not be recorded because the run has been given up.
	Sync() bool
}

// Stages says what a turn consists of.
type Stages struct {
	// Order holds the stages in use.
	Order []journal.Stage
	// OKExit lists exit statuses of the work that pass as 0 does.
	OKExit        []int
	RebootTimeout time.Duration
}

// A HostRun takes one host through the stages, from wherever its entry says that it stands.
type HostRun struct {
	Stages
	Host     Host
	Recorder Recorder
	// RunID and the entry's host and attempt make the name of anything that must start only once.
	RunID string
	// Entered, if set, is told each stage as it begins.
	Entered func(journal.Stage)

	journal.Entry
	// Failed is the stage that did not pass, once Run has returned an error.
	Failed journal.Stage
	// earlier is the entry that a retry started from.
	earlier *journal.Entry
}

// Retry makes the turn start again from the first stage. The host stays counted as out if it was left so.
func (t *HostRun) Retry() {
	t.earlier = new(t.Entry)
	t.Entry = journal.Entry{Host: t.Entry.Host, Attempt: t.Attempt + 1, Drained: t.Drained, Boot: t.Boot, Made: t.Made}
}

// Name is unique to this attempt at this host.
func (t *HostRun) Name() string { return t.nameOf(t.Attempt) }

func (t *HostRun) nameOf(attempt int) string {
	return fmt.Sprint(t.RunID, "-", t.Entry.Host, "-", attempt)
}

// Run goes through the stages that are left, and stops at the first that does not pass. Call End with the result.
func (t *HostRun) Run(ctx context.Context) error {
	t.Result = nil
	t.Paused = false
	next := slices.Index(t.Order, t.Stage)
	if t.Stage == "" {
		if err := t.login(ctx); err != nil {
			return err
		}
	}
	if t.Stage == "" || t.Passed {
		next++
	}
	for _, stage := range t.Order[next:] {
		if err := t.take(ctx, stage); err != nil {
			t.Failed = stage
			return err
		}
	}
	return nil
}

func (t *HostRun) login(ctx context.Context) error {
	t.announce(journal.Login)
	if err := t.Host.Login(ctx); err != nil {
		t.Failed = journal.Login
		return err
	}
	t.Boot = "" // it is up, whatever an earlier attempt left
	return nil
}

func (t *HostRun) announce(stage journal.Stage) {
	if t.Entered != nil {
		t.Entered(stage)
	}
}

// save puts the entry on disk. Whatever it announces may be done only if that returns nil.
func (t *HostRun) save() error {
	t.Recorder.Add(t.Entry)
	if !t.Recorder.Sync() {
		return errInterrupted
	}
	return nil
}

// RecordMade puts on disk that a copy is about to make its remote folder.
func (t *HostRun) RecordMade(c journal.Copy) error {
	t.Made = c
	return t.save()
}

var errInterrupted = &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}

// take does one stage.
func (t *HostRun) take(ctx context.Context, stage journal.Stage) error {
	before := t.Entry
	pickedUp := t.Stage == stage
	t.announce(stage)
	err := error(errInterrupted)
	if ctx.Err() == nil {
		t.Stage = stage
		t.Passed = false
		t.Drained = t.Drained || stage == journal.Before
		err = t.save()
	}
	if err == nil {
		err = t.do(ctx, stage)
	}
	if err == nil {
		// With no After, a host that has passed every stage is taken to be back in service.
		t.Passed = true
		t.Drained = t.Drained && stage != t.Order[len(t.Order)-1]
		t.Recorder.Add(t.Entry)
		return nil
	}
	// These two statuses promise that nothing of the stage began.
	if status := sshrun.ResultOf(err).Status; status == sshrun.Unreachable || status == sshrun.Skipped {
		if !pickedUp && t.Folder == "" && t.Boot == "" {
			t.Entry = before
		}
		if t.Stage == "" {
			return err
		}
		t.Paused = true
		return &sshrun.Error{Status: sshrun.Failed, Err: err}
	}
	t.Paused = t.Paused || errors.Is(err, sshrun.ErrInterrupted)
	return err
}

func (t *HostRun) do(ctx context.Context, stage journal.Stage) error {
	switch stage {
	case journal.Work:
		return t.work(ctx)
	case journal.Reboot:
		return t.reboot(ctx)
	case journal.Health:
		return t.Host.Health(ctx)
	}
	return t.Host.Hook(ctx, stage, t.Name())
}

func (t *HostRun) work(ctx context.Context) error {
	err := t.Host.Work(ctx, t)
	if code, exited := exitOf(err); exited {
		t.Exit = &code
		if slices.Contains(t.OKExit, code) {
			return nil
		}
	}
	return err
}

// exitOf returns the status of work that ran to its end.
func exitOf(err error) (code int, exited bool) {
	if exit, ok := err.(*sshrun.ExitError); ok { //nolint:errorlint // a wrapped status is not the work's own, but sudo's or the shell's
		return exit.Code, true
	}
	return 0, err == nil
}

// Skip takes the place of Run for a host that may not start now, and returns its error.
func (t *HostRun) Skip(why waves.Reason) error {
	cause := map[waves.Reason]error{
		waves.Interrupted: sshrun.ErrInterrupted, waves.TooManyFailed: cause.ErrMaxFail, waves.TooManyOutOfService: cause.ErrTooManyOutOfService,
		waves.CanaryFailed: cause.ErrCanary,
	}[why]
	if t.Stage == "" {
		return &sshrun.Error{Status: sshrun.Skipped, Err: cause}
	}
	// It is in mid-turn from an earlier run, so it is not "skipped", which says that nothing began.
	t.Paused = true
	t.Failed = Pending(t.Entry, t.Order)
	return &sshrun.Error{Status: sshrun.Lost, Err: fmt.Errorf("it cannot be resumed: %w", cause)}
}

// End records the host's result. A retry that began nothing leaves the earlier entry, which says more.
func (t *HostRun) End(r *journal.Result) {
	if t.earlier != nil && t.Stage == "" {
		t.Entry = *t.earlier
	} else {
		t.Result = r
	}
	t.Recorder.Add(t.Entry)
}
