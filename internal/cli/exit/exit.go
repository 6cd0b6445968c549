// Package exit is the one place that chooses exit statuses.
package exit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/feature/classifier"
	"github.com/cloudroster/roster/internal/feature/syncer"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// Exit statuses. Scripts depend on them, so they must not change.
const (
	OK          = 0
	Failed      = 1
	Usage       = 2 // also for any error that has no status of its own
	Discovery   = 3
	NoHosts     = 4
	Unreachable = 5
	Refused     = 6
	Locked      = 7
	Interrupted = 130
	ClosedPipe  = 141 // what a shell reports for SIGPIPE
)

// A statusError is an error with its exit status. err is nil if the failure has already been reported.
type statusError struct {
	status int
	err    error
}

func (e *statusError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e *statusError) Unwrap() error { return e.err }

// With gives err an exit status. err may be nil, if the failure has already been reported.
func With(status int, err error) error {
	if status == OK {
		return err
	}
	return &statusError{status, err}
}

// StatusOf returns the exit status for a command's error.
func StatusOf(err error) int {
	explicit, ok := errors.AsType[*statusError](err)
	switch {
	case err == nil:
		return OK
	case ok:
		return explicit.status
	case errors.Is(err, fleet.ErrLocked), errors.As(err, new(*claims.LockedError)):
		return Locked
	case errors.Is(err, syncer.ErrRefused):
		return Refused
	case errors.Is(err, fleet.ErrDiscovery), errors.Is(err, syncer.ErrNoRecord), errors.Is(err, syncer.ErrNoCredentials):
		return Discovery
	case errors.Is(err, fleet.ErrNoMatch), errors.Is(err, tasks.ErrNothingToApply):
		return NoHosts
	case errors.Is(err, syncer.ErrHook), errors.As(err, new(classifier.Error)):
		return Failed
	}
	return Usage
}

// Worse returns a run's exit status once one more host's result is counted.
func Worse(status int, host sshrun.Status) int {
	neverStarted := host == sshrun.Unreachable || host == sshrun.Skipped
	switch {
	case host == sshrun.OK:
		return status
	case neverStarted && status != Failed:
		return Unreachable
	}
	return Failed
}

// Report prints a command's error and returns the process's status.
func Report(c *console.Console, err error, interrupted bool) int {
	switch writeErr := c.Stdout.Err(); {
	case errors.Is(writeErr, syscall.EPIPE):
		return ClosedPipe
	case writeErr != nil:
		err = fmt.Errorf("the output is incomplete: %w", writeErr)
	}
	causedByInterrupt := interrupted && errors.Is(err, context.Canceled)
	if err != nil && !causedByInterrupt {
		Print(c, err)
	}
	if interrupted {
		return Interrupted
	}
	return StatusOf(err)
}

// Print prints an error on stderr.
func Print(c *console.Console, err error) {
	for line := range strings.Lines(strings.TrimLeft(err.Error(), "\n")) {
		fmt.Fprintln(c.Stderr, "roster:", escape.Line(strings.TrimSuffix(line, "\n")))
	}
}
