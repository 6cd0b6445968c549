package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/cloudroster/roster/sshrun"
)

// RunDurably runs a command, or a script with the command's Line as its arguments, so that it outlives
// a dropped connection, a restart of sshd and this process. It needs Rollout.Durable, and must be all
// that the work does. If ctx is cancelled the command goes on, for [Fleet.Resume] to pick up.
func (s *Session) RunDurably(ctx context.Context, cmd sshrun.Command, script []byte) error {
	if s.turn == nil {
		return errors.New("RunDurably needs a rollout with Durable set")
	}
	if s.turn.Exit == nil {
		streams, done := s.spool.tee(cmd.Stdout, cmd.Stderr)
		defer done()
		cmd.Stdout = streams[0]
		cmd.Stderr = streams[1]
	}
	return s.turn.Durably(ctx, durable{sshrun.Durable{Command: cmd, Script: script}, s})
}

// durable implements rollout.Durable.
type durable struct {
	command sshrun.Durable
	*Session
}

func (d durable) named(name string) sshrun.Durable {
	d.command.Name = name
	return d.command
}

func (d durable) Prepare(ctx context.Context, name string) (string, error) {
	conn, err := d.remote.Conn(ctx)
	if err != nil {
		return "", err
	}
	return d.named(name).Prepare(ctx, conn)
}

func (d durable) Await(ctx context.Context, name, folder string) error {
	return d.named(name).Await(ctx, d.remote, folder)
}

// Remove has time of its own, since the work's may be used up.
func (d durable) Remove(ctx context.Context, name, folder string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	conn, err := d.remote.Conn(ctx)
	if err != nil {
		return err
	}
	return d.named(name).Remove(ctx, conn, folder)
}
