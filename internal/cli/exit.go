package cli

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
	"github.com/cloudroster/roster/roster/fleet"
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
	case errors.Is(err, fleet.ErrDiscovery), errors.Is(err, syncer.ErrNoRecord), errors.Is(err, syncer.ErrNoCredentials):
		return exitDiscovery
	case errors.Is(err, fleet.ErrNoMatch), errors.Is(err, tasks.ErrNothingToApply):
		return exitNoHosts
	case errors.Is(err, syncer.ErrHook), errors.As(err, new(classifier.Error)):
		return exitFailed
	}
	return exitUsage
}

// worseStatus returns a run's exit status once one more host's result is counted.
func worseStatus(status int, host sshrun.Status) int {
	switch {
	case host == sshrun.OK:
		return status
	case status != exitFailed && (host == sshrun.Unreachable || host == sshrun.Skipped):
		return exitUnreachable
	}
	return exitFailed
}

// exit prints a command's error and returns the process's status.
func exit(c *console.Console, err error, interrupted bool) int {
	switch writeErr := c.Stdout.Err(); {
	case errors.Is(writeErr, syscall.EPIPE):
		return exitClosedPipe
	case writeErr != nil:
		err = fmt.Errorf("the output is incomplete: %w", writeErr)
	}
	if err != nil && (!interrupted || !errors.Is(err, context.Canceled)) {
		printError(c, err)
	}
	if interrupted {
		return exitInterrupted
	}
	return statusOf(err)
}

func printError(c *console.Console, err error) {
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(c.Stderr, "roster:", escape.Line(strings.TrimSuffix(line, "\n")))
	}
}
