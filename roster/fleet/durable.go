package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// RunDurably runs a command so that it survives a dropped connection, a restart of sshd, and the end of this process.
// If script is not nil, it runs the script with the command's Line as its arguments.
//
// The rollout must have Durable set, and the work must do nothing else on the host.
// If ctx is canceled, the command keeps running, and [Fleet.Resume] can collect its result later.
func (s *Session) RunDurably(ctx context.Context, cmd sshrun.Command, script []byte) error {
	if !s.durable {
		return errors.New("RunDurably needs a rollout with Durable set")
	}
	ctx, command := s.newDurable(ctx, cmd, script)
	return s.hostRun.RunDurably(ctx, command)
}

// RunStepDurably is like RunDurably, for one of several commands in roster's own work. progress is the work's record of
// what came before, and must differ for each command. Work that is resumed must continue from [Session.Progress].
func (s *Session) RunStepDurably(ctx context.Context, cmd sshrun.Command, progress string) error {
	ctx, command := s.newDurable(ctx, cmd, nil)
	step := journal.Step{Progress: progress, Stdout: s.savedOutput.stdout.size, Stderr: s.savedOutput.stderr.size}
	return s.hostRun.RunStepDurably(ctx, command, step)
}

// Progress returns what was last given to RunStepDurably, also before the run was resumed.
func (s *Session) Progress() string { return s.hostRun.Step.Progress }

// WithTimeout applies the run's time limit to the whole of durable work that has several parts.
func (s *Session) WithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return withLimit(context.WithValue(ctx, untimedKey{}, ctx), s.timeout)
}

// hasStartedDurably reports whether RunDurably was called before the run was resumed.
func (s *Session) hasStartedDurably() bool { return s.hostRun.Folder != "" || s.hostRun.Exit != nil }

// untimedKey holds the context that was given to WithTimeout.
type untimedKey struct{}

// newDurable returns a durable command, and the context to run it in. The command keeps any time limit itself,
// so that it can still look at the host once that has passed.
func (s *Session) newDurable(ctx context.Context, cmd sshrun.Command, script []byte) (context.Context, durableCommand) {
	command := sshrun.Durable{Command: cmd, Script: script, Job: s.jobMark, Timeout: s.timeout}
	untimed, hasLimit := ctx.Value(untimedKey{}).(context.Context)
	if deadline, hasDeadline := ctx.Deadline(); hasLimit && hasDeadline {
		command.Timeout = max(time.Until(deadline), time.Nanosecond)
		ctx = untimed
	}
	return ctx, durableCommand{command: command, remote: s.remote}
}

// saveOutput also writes the session's output to its savedOutput, until the returned function is called.
func (s *Session) saveOutput() (stop func()) {
	stdout, stderr := s.Stdout, s.Stderr
	s.Stdout, s.Stderr = s.savedOutput.tee(stdout, stderr, s.hostRun.Step)
	return func() {
		s.savedOutput.close()
		s.Stdout, s.Stderr = stdout, stderr
	}
}

// durableCommand implements rollout.Durable over SSH.
type durableCommand struct {
	command sshrun.Durable
	remote  *sshrun.Remote
}

func (d durableCommand) named(name string) sshrun.Durable {
	d.command.Name = name
	return d.command
}

func (d durableCommand) Prepare(ctx context.Context, name string) (string, error) {
	ctx, cancel := withLimit(ctx, d.command.Timeout)
	defer cancel()
	return d.named(name).Prepare(ctx, d.remote)
}

func (d durableCommand) Await(ctx context.Context, name, folder string) error {
	return d.named(name).Await(ctx, d.remote, folder)
}

// Remove has its own timeout, because the work's timeout may already have expired.
func (d durableCommand) Remove(ctx context.Context, name, folder string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	conn, err := d.remote.Conn(ctx)
	if err != nil {
		return err
	}
	return d.named(name).Remove(ctx, conn, folder)
}
