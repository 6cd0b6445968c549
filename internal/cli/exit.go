package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/syncer"
	"github.com/cloudroster/roster/sshrun"
)

// Exit statuses. They are a promise to scripts.
const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2 // also for any error that names no status
	exitDiscovery   = 3
	exitNoHosts     = 4
	exitUnreachable = 5
	exitRefused     = 6
	exitInterrupted = 130
	exitClosedPipe  = 141 // what a shell reports for SIGPIPE
)

// A statusError is an error with its exit status. With no message, all has been said already.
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

func withStatus(status int, err error) error {
	if status == exitOK {
		return err
	}
	return &statusError{status, err}
}

func statusOf(err error) int {
	explicit, ok := errors.AsType[*statusError](err)
	switch {
	case err == nil:
		return exitOK
	case ok:
		return explicit.status
	case errors.Is(err, syncer.ErrRefused):
		return exitRefused
	case errors.Is(err, syncer.ErrNoRecord):
		return exitDiscovery
	case errors.Is(err, syncer.ErrHook):
		return exitFailed
	}
	return exitUsage
}

// runStatus sums up a run.
func runStatus(results []sshrun.Result) int {
	status := exitOK
	for _, r := range results {
		switch r.Status {
		case sshrun.OK:
		case sshrun.Unreachable, sshrun.Skipped:
			status = exitUnreachable
		default:
			return exitFailed
		}
	}
	return status
}

// exit prints a command's error and returns the process's status.
func (a *app) exit(err error, interrupted bool) int {
	switch writeErr := a.stdout.Err(); {
	case errors.Is(writeErr, syscall.EPIPE):
		return exitClosedPipe
	case writeErr != nil:
		err = fmt.Errorf("the output is incomplete: %w", writeErr)
	}
	if err != nil && (!interrupted || !errors.Is(err, context.Canceled)) {
		for line := range strings.Lines(err.Error()) {
			fmt.Fprintln(a.stderr, "roster:", escape.Line(strings.TrimSuffix(line, "\n")))
		}
	}
	if interrupted {
		return exitInterrupted
	}
	return statusOf(err)
}
