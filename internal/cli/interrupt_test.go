package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/cli/factory"
)

func TestAwaitCancelled(t *testing.T) {
	for name, c := range map[string]struct {
		commandEnds, secondInterrupt bool
		wantWait                     time.Duration
		wantStderr                   string
	}{
		"the command ends":        {commandEnds: true, wantStderr: "later output"},
		"the command is stuck":    {wantWait: time.Second, wantStderr: "how to resume"},
		"a second Ctrl-C ends it": {secondInterrupt: true, wantStderr: "how to resume"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var stderr strings.Builder
			f := &factory.Factory{Console: console.New(nil, nil, &stderr, nil), Process: new(factory.Process)}
			f.Process.SetExitMessage(func() string { return "how to resume" })
			done := make(chan error, 1)
			if c.commandEnds {
				done <- context.Canceled
			}
			interrupts := make(chan os.Signal, 1)
			if c.secondInterrupt {
				interrupts <- os.Interrupt
			}
			began := time.Now()
			status := awaitCancelled(Env{Stderr: &stderr, Interrupts: interrupts}, f, done)
			waited := time.Since(began)
			fmt.Fprint(f.Console.Stderr, "later output")
			if status != 130 || waited != c.wantWait || stderr.String() != c.wantStderr {
				t.Errorf("%s: got status %d after %s, and %q", name, status, waited, &stderr)
			}
		})
	}
}
