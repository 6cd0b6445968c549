package sshrun

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/capped"
)

// A follower reads a durable command's output, over as many connections as that takes.
type follower struct {
	durable Durable
	dir     string
	// filter finds the start markers that the command's shell wrote to its output files.
	filter *outputFilter
	// Each stream passes through a countedStream, then the filter, and then its sink.
	stdout, stderr         countedStream
	stdoutSink, stderrSink sink
	// lastContact is when a connection that was following the command was last known to be alive.
	lastContact time.Time
}

func newFollower(d Durable, dir string) *follower {
	f := &follower{durable: d, dir: dir, filter: newOutputFilter(As{}), lastContact: time.Now()}
	f.filter.token = strings.ReplaceAll(d.Name, "-", "") // the same for every process that follows it
	f.stdoutSink.w = cmp.Or(d.Command.Stdout, io.Discard)
	f.stderrSink.w = cmp.Or(d.Command.Stderr, io.Discard)
	f.stdout.to = f.filter.newStream(&f.stdoutSink, stdoutStartMarker)
	f.stderr.to = f.filter.newStream(&f.stderrSink, stderrStartMarker)
	return f
}

// follow starts the command unless it has already been started, and copies its output while the connection lasts.
func (f *follower) follow(ctx context.Context, c *Conn) error {
	cmd := f.followCommand()
	cmd.Stdout = &f.stdout
	cmd.Stderr = &f.stderr
	// When ctx ends, only drop the connection. If Run were given ctx, it would also signal the session.
	defer c.closeOnCancel(ctx, 0)()
	began := time.Now()
	received := f.stdout.written.Load() + f.stderr.written.Load()
	err := c.Run(context.WithoutCancel(ctx), cmd)
	// A connection counts as contact only if it lasted a while, or brought output.
	// Otherwise a host that drops each connection at once would be retried forever.
	if time.Since(began) > c.options.RequestTimeout || f.stdout.written.Load()+f.stderr.written.Load() > received {
		f.lastContact = time.Now()
	}
	// The script exits with 0 or 1. A higher status means that it was killed, perhaps along with sshd.
	if exit := CommandExit(err); err != nil && (exit == nil || exit.Code > 1) {
		return followError(err)
	}
	var status capped.Message
	readStatus := f.durable.helperCommand(script("boot_id", "durable_state", "durable_status"), f.dir)
	readStatus.Stdout = &status
	if err := c.Run(ctx, readStatus); err != nil {
		return followError(err)
	}
	return f.outcome(c, strings.Fields(status.String()))
}

// followCommand returns the helper command that runs scripts/durable_follow.sh.
func (f *follower) followCommand() Command {
	cmd := f.durable.Command
	line := cmd.Line
	if f.durable.Script != nil {
		line = shCommand(runAndRemove(f.durable.Script, shellescape.Quote(f.dir+"/script"))) + " " + line
	}
	// shArgs, below, passes the login shell as $1 and the encoded line as $2.
	detached := `"$1" -c "$(printf %b "$2")"`
	if len(cmd.Env) > 0 {
		detached = applyEnvWords + " " + detached
	}
	shellName := cmp.Or(cmd.Mark, "sh") // Conn.Marked finds the mark in the detached shell's arguments
	args := shellescape.QuoteCommand([]string{
		f.dir, script("durable_run"), shellName, f.stdout.offset(), f.stderr.offset(),
	}) + " " + detached
	return Command{
		Line:     "set -- " + args + "\n" + script("boot_id", "processes", "durable_state", "login_session", "durable_follow"),
		Sh:       true,
		Env:      cmd.Env,
		As:       cmd.As,
		Helper:   true,
		shArgs:   `"${SHELL:-sh}" ` + encode(withStartMarkers(f.filter, line, cmd.Env)),
		deferEnv: true,
	}
}

// followError wraps the failure of a helper command. The durable command may have started anyway, so the status is Lost
// and never Failed.
func followError(err error) error { return &Error{Status: Lost, Err: err} }

// whyVanished explains why a command left no exit status, given the words that scripts/durable_status.sh prints.
func whyVanished(words []string) string {
	switch {
	case slices.Contains(words, "removed"):
		return "its folder on the host was removed, or was lost in a crash"
	case slices.Contains(words, "rebooted"):
		return "the host rebooted or crashed"
	case slices.Contains(words, "unstarted"):
		return "it could not be started; check whether the disk is full"
	}
	return "its shell was killed"
}

// outcome returns the command's error, given the words that scripts/durable_status.sh prints.
func (f *follower) outcome(c *Conn, words []string) error {
	var code int
	if _, err := fmt.Sscan(strings.Join(words, " "), &code); err != nil {
		return &Error{Status: Lost, Err: fmt.Errorf("%w, because %s", ErrVanished, whyVanished(words))}
	}
	exit := &ExitError{Code: code}
	if slices.Contains(words, "full") {
		c.Note("the host's disk was full, so the command's output may be incomplete")
	}
	if slices.Contains(words, "rebooted") && killedByShutdown(exit) {
		c.Note("the command was ended by a signal, and the host has rebooted")
	}
	switch {
	case !isClosed(f.filter.started):
		return f.filter.startError(exit, &f.stderrSink)
	case code != 0:
		return exit
	}
	if err := cmp.Or(f.stdoutSink.detach(), f.stderrSink.detach()); err != nil {
		return fmt.Errorf("saving the output: %w", err)
	}
	return nil
}

// A countedStream counts the output that has arrived, so that the next connection can continue from there.
type countedStream struct {
	to      io.Writer
	written atomic.Int64
}

func (s *countedStream) Write(b []byte) (int, error) {
	s.written.Add(int64(len(b)))
	return s.to.Write(b)
}

func (s *countedStream) offset() string { return strconv.FormatInt(s.written.Load(), 10) }
