package sshrun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/shscript"
)

// A Sequence is a list of commands that run in order, until one fails. They share one session, so that together they
// take no more round trips than one command. The list may be of any length.
type Sequence struct {
	// Functions is sh code that runs first, and defines what the steps call.
	Functions string
	Steps     []Step
	As
	// Helper is as in [Command].
	Helper bool
}

// A Step is one command of a [Sequence]. It has no input. Only its exit status counts, even if it leaves a background process.
type Step struct {
	// Line is run by the sequence's sh, in the login user's home.
	Line string
	// LoginShell has the login shell run Line instead, without the output of its startup files.
	LoginShell bool
	// Stdout and Stderr are as in [Command].
	Stdout, Stderr io.Writer
	// Done, if set, is called once the step has succeeded, and before any later step's Stdout is written.
	Done func()
}

var sequenceScript = script("sequence")

// RunSequence runs the steps, and returns how many are known to have succeeded. The error is as for [Conn.Run].
// If it is an exit status, it is that of the next step, and no later step has started.
func (c *Conn) RunSequence(ctx context.Context, s Sequence) (done int, err error) {
	if len(s.Steps) == 0 {
		return 0, nil
	}
	token := newToken()
	stdout := &stepSplitter{token: token, onDone: func(i int) {
		if onDone := s.Steps[i].Done; onDone != nil {
			onDone()
		}
	}}
	stderr := &stepSplitter{token: token, onDone: func(int) {}}
	filters := make([]*outputFilter, len(s.Steps))
	// The braces make input that was cut short a syntax error, so that none of it runs.
	var code strings.Builder
	code.WriteString("{\n" + s.Functions + "\n")
	for i, step := range s.Steps {
		step.Stdout = cmp.Or(step.Stdout, io.Discard)
		step.Stderr = cmp.Or(step.Stderr, io.Discard)
		if step.LoginShell {
			filters[i] = newOutputFilter(As{})
			step = step.inLoginShell(filters[i])
		}
		stdout.writers = append(stdout.writers, step.Stdout)
		stderr.writers = append(stderr.writers, step.Stderr)
		fmt.Fprintf(&code, "%s\nsteps_done %d\n", step.Line, i+1)
	}
	code.WriteString("} </dev/null")
	cmd := Command{Sh: true, As: s.As, Helper: s.Helper, Stdout: stdout, Stderr: stderr, AllowBackground: true}
	cmd.Line, cmd.Stdin = sequenceCommand(token, code.String())
	err = c.Run(ctx, cmd)
	flushErr := cmp.Or(stdout.flush(), stderr.flush())
	done = stdout.done
	exit := CommandExit(err)
	switch {
	case done == len(s.Steps):
		return done, cmp.Or(err, flushErr)
	case err == nil:
		return done, errors.New("the host's shell ended before it had run every step")
	case exit != nil && filters[done] != nil && !isClosed(filters[done].started):
		return done, filters[done].startError(exit, cmp.Or(s.Steps[done].Stderr, io.Discard))
	}
	return done, err
}

// inLoginShell returns a step for sh that has the login shell run this step's line.
func (s Step) inLoginShell(f *outputFilter) Step {
	const signalStart = `sh -c 'kill -USR1 $ROSTER_SEQUENCE'` + "\n"
	s.Line = "in_login_shell " + shellescape.Quote(signalStart+withStartMarkers(f, s.Line, nil))
	s.Stdout = f.newStream(s.Stdout, stdoutStartMarker)
	s.Stderr = f.newStream(s.Stderr, stderrStartMarker)
	return s
}

// sequenceCommand returns the line and the input that run the code of a sequence. Short code is part of the line,
// which saves a round trip. Long code is the input, because servers limit the length of a line.
func sequenceCommand(token, code string) (line string, input io.Reader) {
	const (
		maxLineLength   = 6000 // Dropbear accepts 9,000 bytes, which includes the wrappers
		inputLineLength = 250  // every terminal accepts a line of 255 bytes
	)
	functions := shscript.WithArgs(sequenceScript, token)
	if line := functions + code; len(line) < maxLineLength && len(encode(line)) < maxLineLength {
		return line, nil
	}
	var folded bytes.Buffer
	lineCount := 0
	for line := range slices.Chunk([]byte(escapeForPrintf(code, isPlainASCII)), inputLineLength) {
		folded.Write(line)
		folded.WriteByte('\n')
		lineCount++
	}
	return functions + "run_input " + strconv.Itoa(lineCount), &folded
}

// isPlainASCII reports whether a terminal, and tr in any locale, pass a character on unchanged.
func isPlainASCII(r rune) bool { return ' ' <= r && r <= '~' }
