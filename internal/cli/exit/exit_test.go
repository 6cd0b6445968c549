package exit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/feature/syncer"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

func TestExitStatusOfAnError(t *testing.T) {
	for err, want := range map[error]int{
		nil:                0,
		errors.New("typo"): 2,
		fleet.ErrConfig:    2,
		fleet.ErrTarget:    2,
		fleet.ErrDiscovery: 3,
		fleet.ErrNoMatch:   4,
		syncer.ErrHook:     1,
		syncer.ErrNoRecord: 3,
		fmt.Errorf("wrapped: %w", syncer.ErrRefused): 6,
		With(9, fleet.ErrNoMatch):                    9,
	} {
		if got := StatusOf(err); got != want {
			t.Errorf("%v: got %d, want %d", err, got, want)
		}
	}
}

func TestExitStatusOfARunDoesNotDependOnTheOrderOfResults(t *testing.T) {
	for statuses, want := range map[[2]sshrun.Status]int{
		{sshrun.OK, sshrun.OK}: 0, {sshrun.OK, sshrun.Unreachable}: 5, {sshrun.Skipped, sshrun.Unreachable}: 5,
		{sshrun.Failed, sshrun.Unreachable}: 1, {sshrun.Lost, sshrun.Skipped}: 1, {sshrun.Timeout, sshrun.OK}: 1,
	} {
		a := statuses[0]
		b := statuses[1]
		if Worse(Worse(OK, a), b) != want || Worse(Worse(OK, b), a) != want {
			t.Errorf("%v: want %d", statuses, want)
		}
	}
}

// failingWriter fails every write with its error, unless that is nil.
type failingWriter struct{ err error }

func (w failingWriter) Write(b []byte) (int, error) { return len(b), w.err }

func TestReport(t *testing.T) {
	for name, c := range map[string]struct {
		err, stdoutErr error
		interrupted    bool
		status         int
		stderr         string
	}{
		"success":                             {},
		"a failure that was already reported": {err: With(Failed, nil), status: 1},
		"each line is prefixed and escaped": {
			err:    errors.New("one\ntwo\x1b"),
			status: 2,
			stderr: "roster: one\nroster: two\\x1b\n",
		},
		"an interrupt hides its own error": {err: context.Canceled, interrupted: true, status: 130},
		"an interrupt shows another error": {
			err:         fleet.ErrDiscovery,
			interrupted: true,
			status:      130,
			stderr:      "roster: discovery failed\n",
		},
		"a closed pipe is silent": {err: context.Canceled, stdoutErr: syscall.EPIPE, status: 141},
		"another write error is shown": {
			stdoutErr: io.ErrShortWrite,
			status:    2,
			stderr:    "roster: the output is incomplete: short write\n",
		},
	} {
		var stderr strings.Builder
		streams := console.New(nil, failingWriter{c.stdoutErr}, &stderr, func() {})
		fmt.Fprintln(streams.Stdout, "output")
		if status := Report(streams, c.err, c.interrupted); status != c.status || stderr.String() != c.stderr {
			t.Errorf("%s: got %d and %q, want %d and %q", name, status, &stderr, c.status, c.stderr)
		}
	}
}
