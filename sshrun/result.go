package sshrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cloudroster/roster/internal/base/errs"
)

// A Status is the outcome of work on one host.
type Status string

// The outcomes.
const (
	OK          Status = "ok"
	Failed      Status = "failed"
	Timeout     Status = "timeout"
	Lost        Status = "lost"        // the connection dropped, and the outcome is unknown
	Unreachable Status = "unreachable" // nothing was started
	Skipped     Status = "skipped"     // nothing was started, by choice
)

// A Reason says which part of connecting to a host failed.
type Reason string

// The reasons.
const (
	ReasonAddress Reason = "address"
	ReasonDNS     Reason = "dns"
	ReasonConnect Reason = "connect"
	ReasonGateway Reason = "gateway"
	ReasonHostKey Reason = "hostkey"
	ReasonAuth    Reason = "auth"
)

// A Result is the outcome of one piece of work on one host.
type Result struct {
	Status Status
	Reason Reason // set if Unreachable
	// Exit is the command's exit status, or -1 if there is none.
	Exit int
	Err  error // nil if OK
	// Notes are things worth knowing that did not change the status.
	Notes    []string
	Duration time.Duration
}

// Causes that a Result's Err may wrap. Test for them with errors.Is.
var (
	ErrLoginRefused = errors.New("the login was refused")
	ErrSecondFactor = fmt.Errorf("%w for want of a second factor", ErrLoginRefused)
	ErrAlgorithm    = errors.New("no common algorithm")
	ErrServerSaid   = errors.New("the server said")
	ErrSudoPassword = errors.New("sudo wants a password")
	ErrSudoTTY      = errors.New("sudo wants a terminal")
	ErrSudo         = errors.New("sudo refused")
	ErrNotStarted   = errors.New("the host did not start the command")
	ErrWrongUser    = errors.New("the host refuses this user")
	ErrInterrupted  = errors.New("interrupted")
	ErrRaw          = errors.New("the host takes only raw commands")
	ErrBackground   = errors.New("the command left a background process that holds its output, " +
		"and that dies when it next prints")
	ErrStillRunning = errors.New("the command may still be running")
	ErrInstalling   = fmt.Errorf("%w, and is changing packages", ErrStillRunning)
	ErrLogoutKills  = errors.New("systemd-logind would kill durable work at logout, because of KillUserProcesses")
)

// An Error is a failure with a status. Any other error from work on a host means Failed.
type Error struct {
	Status Status
	Reason Reason
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// An ExitError is a remote command's exit status other than zero.
type ExitError struct {
	// Code is 128 plus the signal's number if a signal ended the command.
	Code   int
	Signal string
}

func (e *ExitError) Error() string {
	if e.Signal != "" {
		return "killed by signal " + e.Signal
	}
	return fmt.Sprintf("exit %d", e.Code)
}

// CommandExit returns err if it is only the command's own exit status. It returns nil for any other error, including one
// that wraps an exit status, as when sudo refused.
func CommandExit(err error) *ExitError {
	exit, _ := err.(*ExitError) //nolint:errorlint // wrapping is what tells the two apart
	return exit
}

// withExit adds an exit status to the error that caused it. A nil or zero exit status adds nothing.
func withExit(cause error, exit *ExitError) error {
	if exit == nil || exit.Code == 0 {
		return cause
	}
	return fmt.Errorf("%w (%w)", cause, exit)
}

// notStartedError is the error for a host that printed output instead of confirming that the command had started.
func notStartedError(output string) error {
	return fmt.Errorf("%w, and said: %s", ErrNotStarted, cmp.Or(output, "nothing"))
}

// ErrStopped is an [ErrInterrupted] for work that had started, and is known to have ended.
var ErrStopped = errs.Reword(ErrInterrupted, "stopped by Ctrl-C or a signal")

// stopError returns the error for work whose context has ended. ended says whether the work is known to have ended too.
func stopError(ctx context.Context, ended bool) error {
	switch {
	case !ended:
		return unfinishedError(ctx, ErrStillRunning)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return &Error{Status: Timeout, Err: errors.New("timed out, and was stopped")}
	}
	return &Error{Status: Failed, Err: ErrStopped}
}

// unfinishedError returns the error for work that outlives its context. state wraps [ErrStillRunning].
func unfinishedError(ctx context.Context, state error) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &Error{Status: Timeout, Err: fmt.Errorf("timed out; %w", state)}
	}
	return &Error{Status: Lost, Err: fmt.Errorf("%w; %w", ErrInterrupted, state)}
}

// ResultOf classifies an error from this package or from work on a host.
func ResultOf(err error) Result {
	if err == nil {
		return Result{Status: OK}
	}
	r := Result{Status: Failed, Exit: -1, Err: err}
	if e, ok := errors.AsType[*Error](err); ok {
		r.Status = e.Status
		r.Reason = e.Reason
	}
	if exit, ok := errors.AsType[*ExitError](err); ok {
		r.Exit = exit.Code
	}
	return r
}
