package sshrun

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"
)

func TestResultOf(t *testing.T) {
	t.Parallel()
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	expired, cancel := context.WithDeadline(t.Context(), time.Unix(0, 0))
	defer cancel()
	refused := &Error{Status: Unreachable, Reason: ReasonAuth, Err: ErrLoginRefused}
	tests := []struct {
		name   string
		err    error
		status Status
		reason Reason
		exit   int
	}{
		{name: "success", status: OK},
		{name: "plain error", err: errors.New("broken"), status: Failed, exit: -1},
		{name: "exit status", err: &ExitError{Code: 3}, status: Failed, exit: 3},
		{name: "exit status with a cause", err: withExit(ErrSudo, &ExitError{Code: 1}), status: Failed, exit: 1},
		{name: "cause with exit status 0", err: withExit(ErrNotStarted, &ExitError{}), status: Failed, exit: -1},
		{name: "wrapped", err: fmt.Errorf("step: %w", refused), status: Unreachable, reason: ReasonAuth, exit: -1},
		{name: "canceled and ended", err: stopError(canceled, true), status: Failed, exit: -1},
		{name: "canceled and not ended", err: stopError(canceled, false), status: Lost, exit: -1},
		{name: "expired and ended", err: stopError(expired, true), status: Timeout, exit: -1},
		{name: "expired and not ended", err: stopError(expired, false), status: Timeout, exit: -1},
	}
	for _, test := range tests {
		got := ResultOf(test.err)
		if got.Status != test.status || got.Reason != test.reason || got.Exit != test.exit {
			t.Errorf("%s: got %+v, want %q, %q and exit %d", test.name, got, test.status, test.reason, test.exit)
		}
	}
}
