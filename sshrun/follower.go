package sshrun

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/capped"
)

// A follower reads a durable command's output, over as many connections as that takes.
type follower struct {
	Durable
	dir string
	// gate finds the markers that the command's own shell left in its files.
	gate           *gate
	stdout, stderr resumed
	sinks          [2]sink
	// heard is when a connection that was following the command was last known to be alive.
	heard time.Time
}

func newFollower(d Durable, dir string) *follower {
	f := &follower{Durable: d, dir: dir, gate: newGate(As{})}
	f.gate.token = strings.ReplaceAll(d.Name, "-", "") // the same for every process that follows it
	f.sinks[0].w, f.sinks[1].w = cmp.Or(d.Command.Stdout, io.Discard), cmp.Or(d.Command.Stderr, io.Discard)
	f.stdout.to = f.gate.guard(&f.sinks[0], stdoutMarker)
	f.stderr.to = f.gate.guard(&f.sinks[1], stderrMarker)
	return f
}

// follow starts the command if nothing has, and follows it for as long as the connection lasts.
func (f *follower) follow(ctx context.Context, c *Conn) error {
	line := f.Command.Line
	if f.Script != nil {
		line = shCommand(runScript(f.Script, shellescape.Quote(f.dir+"/script"))) + " " + line
	}
	// The session's first process passes the login shell and the encoded line as $1 and $2: see shArgs.
	command := `"$1" -c "$(printf %b "$2")"`
	if len(f.Command.Env) > 0 {
		command = applyEnvWords + " " + command
	}
	name := cmp.Or(f.Command.Mark, "sh") // of the detached shell, where Marked finds it
	args := shellescape.QuoteCommand([]string{f.dir, script("durable_run"), name}) + " " + command
	follow := "set -- " + args + "\n" + script("boot_id", "processes", "durable_follow")
	cmd := Command{Line: follow, Sh: true, As: f.Command.As, Helper: true}
	cmd.Env = f.Command.Env
	cmd.holdsEnv = true
	cmd.shArgs = `"${SHELL:-sh}" ` + encode(announced(f.gate, line, f.Command.Env))
	cmd.Stdout = f.stdout.fromStart()
	cmd.Stderr = f.stderr.fromStart()
	// Only the connection is cut when ctx ends. Run would signal the session.
	defer c.closeAfter(ctx, 0)()
	began := time.Now()
	err := c.Run(context.WithoutCancel(ctx), cmd)
	// A connection counts as contact only if it lasted a while.
	// Otherwise a host that drops each one at once would be tried for ever.
	if time.Since(began) > c.options.RequestTimeout {
		f.heard = time.Now()
	}
	// With a status above 1 it was killed, perhaps along with sshd.
	if exit := OwnExit(err); err != nil && (exit == nil || exit.Code > 1) {
		return notFollowed(err)
	}
	var status capped.Message
	ask := f.helper(`cat "$1/status" 2>/dev/null; exit 0`, f.dir)
	ask.Stdout = &status
	if err := c.Run(ctx, ask); err != nil {
		return notFollowed(err)
	}
	return f.outcome(status.String())
}

// notFollowed is for a helper that could not run.
// The command may have been started all the same, so that is never a plain failure.
func notFollowed(err error) error { return &Error{Status: Lost, Err: err} }

func (f *follower) outcome(status string) error {
	code, err := strconv.Atoi(status)
	switch exit := (&ExitError{Code: code}); {
	case err != nil:
		return &Error{Status: Lost, Err: errVanished}
	case !closed(f.gate.begun):
		return f.gate.failure(exit, &f.sinks[1])
	case code != 0:
		return exit
	}
	if err := cmp.Or(f.sinks[0].detach(), f.sinks[1].detach()); err != nil {
		return fmt.Errorf("saving the output: %w", err)
	}
	return nil
}

// A resumed stream is sent again from its start on each connection. It passes on only what is new.
type resumed struct {
	to io.Writer
	// at is the position on this connection, and passed the furthest on any.
	at, passed int64
}

func (s *resumed) fromStart() io.Writer {
	s.at = 0
	return s
}

func (s *resumed) Write(b []byte) (int, error) {
	seen := min(max(s.passed-s.at, 0), int64(len(b)))
	s.at += int64(len(b))
	s.passed = max(s.passed, s.at)
	_, err := s.to.Write(b[seen:])
	return len(b), err
}
