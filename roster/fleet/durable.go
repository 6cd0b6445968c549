package fleet

import (
	"context"
	"errors"
	"time"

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
	if s.hostRun.Exit == nil {
		var closeFiles func()
		cmd.Stdout, cmd.Stderr, closeFiles = s.savedOutput.tee(cmd.Stdout, cmd.Stderr)
		defer closeFiles()
	}
	command := sshrun.Durable{Command: cmd, Script: script, Timeout: s.timeout}
	return s.hostRun.RunDurably(ctx, durableCommand{command: command, remote: s.remote})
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
	return d.named(name).PrepareOn(ctx, d.remote)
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
