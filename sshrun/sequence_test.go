package sshrun_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun"
)

func TestASequenceStopsAtTheFirstFailure(t *testing.T) {
	t.Parallel()
	conn, home := dialShell(t)
	var stdout, stderr strings.Builder
	sequence := sshrun.Sequence{Functions: `say() { echo "$1"; }`}
	for i, step := range []sshrun.Step{
		{Line: "say one; cat"},
		{Line: "printf two; echo error >&2", LoginShell: true},
		{Line: "echo three; exit 7", LoginShell: true},
		{Line: "touch never"},
	} {
		step.Stdout = &stdout
		step.Stderr = &stderr
		step.Done = func() { fmt.Fprintf(&stdout, "[%d]", i) }
		sequence.Steps = append(sequence.Steps, step)
	}
	done, err := conn.RunSequence(t.Context(), sequence)
	if exit := sshrun.CommandExit(err); done != 2 || exit == nil || exit.Code != 7 {
		t.Errorf("got %d steps and %v", done, err)
	}
	if stdout.String() != "one\n[0]two[1]three\n" || stderr.String() != "error\n" {
		t.Errorf("got %q and %q", &stdout, &stderr)
	}
	checkEmpty(t, home)
}

func TestASequenceOfAnyLengthIsOneCommand(t *testing.T) {
	t.Parallel()
	const awkward = "it's \\n \x03\x04\x15\x7f\xff %s é\n\r$HOME"
	for _, tty := range []bool{false, true} {
		for _, length := range []int{1, 3000} {
			h := &sandbox.Host{Name: "h", Dir: t.TempDir()}
			sequence := sshrun.Sequence{As: sshrun.As{TTY: tty}}
			for range length {
				line := "printf %s " + shellescape.Quote(awkward) + " >>log"
				sequence.Steps = append(sequence.Steps, sshrun.Step{Line: line})
			}
			done, err := sshtest.Dial(t, h).RunSequence(t.Context(), sequence)
			log, _ := os.ReadFile(filepath.Join(h.Dir, "log"))
			if done != length || err != nil || string(log) != strings.Repeat(awkward, length) || h.Commands.Load() != 1 {
				t.Errorf("%d steps, terminal %t: got %d, %v and %.99q", length, tty, done, err, log)
			}
		}
	}
}

func TestAStepThatDidNotRunIsNotDone(t *testing.T) {
	t.Parallel()
	conn, home := dialShell(t)
	shell := filepath.Join(t.TempDir(), "shell")
	if err := os.WriteFile(shell, []byte("#!/bin/sh\necho closed for the night\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	never := sshrun.Step{Line: "touch never"}
	done, err := conn.RunSequence(t.Context(), sshrun.Sequence{
		Functions: "SHELL=" + shell,
		Steps:     []sshrun.Step{{Line: "true", LoginShell: true}, never},
	})
	if done != 0 || !errors.Is(err, sshrun.ErrNotStarted) || !strings.Contains(err.Error(), "closed for the night") {
		t.Errorf("with a login shell that exits, got %d steps and %v", done, err)
	}
	done, err = conn.RunSequence(t.Context(), sshrun.Sequence{Steps: []sshrun.Step{{Line: "exit 0"}, never}})
	if done != 0 || err == nil {
		t.Errorf("with a step that exits, got %d steps and %v", done, err)
	}
	checkEmpty(t, home)
}
