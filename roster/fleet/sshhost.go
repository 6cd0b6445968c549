package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/engine/hook"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// An sshHost performs the stages of a run on one host, over SSH. It implements rollout.Host.
type sshHost struct {
	run     *run
	session *Session
	// notes collects the notes of every stage, for the host's result.
	notes []string
}

// useRemote calls use, which uses the session's remote, through [sshrun.Remote.Do].
// The error has the status Unreachable or Skipped only if use started nothing on the host.
func (h *sshHost) useRemote(use func() error) error {
	if err := h.run.logins[h.session.Index].Err; err != nil {
		return err
	}
	result := h.session.remote.Do(use)
	h.notes = append(h.notes, result.Notes...)
	return result.Err
}

// useConn is like useRemote, but logs in first if necessary.
// The login therefore does not count against any timeout that use sets.
func (h *sshHost) useConn(ctx context.Context, use func(*sshrun.Conn) error) error {
	return h.useRemote(func() error {
		conn, err := h.session.remote.Conn(ctx)
		if err != nil {
			return err
		}
		return use(conn)
	})
}

func (h *sshHost) Login(ctx context.Context) error {
	return h.useConn(ctx, func(*sshrun.Conn) error {
		if h.run.needs.Admit == nil {
			return nil
		}
		return h.run.needs.Admit(ctx, h.session)
	})
}

func (h *sshHost) Hook(ctx context.Context, stage journal.Stage, name string) error {
	command := h.run.Before
	if stage == journal.After {
		command = h.run.After
	}
	local := hook.Hook{
		Command: command,
		Dir:     h.run.HookDir,
		Env:     hook.Environment(h.session.Host, h.run.id),
		Path:    filepath.Join(h.run.scratchDir, name+"-"+string(stage)),
		Output:  h.session.Stderr,
	}
	if err := local.Run(ctx); err != nil {
		return fmt.Errorf("the %s hook did not pass: %w", stage, err)
	}
	return nil
}

func (h *sshHost) Work(ctx context.Context, _ *rollout.HostRun) error {
	work := func() error {
		ctx, cancel := h.withWorkTimeout(ctx)
		defer cancel()
		return h.run.work(ctx, h.session)
	}
	if h.run.Durable {
		h.session.durable = true
		return h.useRemote(work) // durable work logs in by itself, and keeps trying for as long as it takes
	}
	return h.useConn(ctx, func(*sshrun.Conn) error { return work() })
}

func (h *sshHost) withWorkTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if h.run.Timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, h.run.Timeout)
}

// rebootStageCommand returns a command for the reboot stage. Unlike the work, it does not get the session's Env.
func (h *sshHost) rebootStageCommand(line string) sshrun.Command {
	return sshrun.Command{Line: line, As: h.session.As, Stdout: h.session.Stdout, Stderr: h.session.Stderr}
}

func (h *sshHost) NeedsReboot(ctx context.Context) (bool, error) {
	condition := h.run.Reboot.If
	if condition == "" {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, h.run.stages.RebootTimeout)
	defer cancel()
	var needed bool
	err := h.useRemote(func() (err error) {
		needed, err = rollout.CheckCondition(ctx, h.session.remote, h.rebootStageCommand(condition))
		return err
	})
	return needed, wrapUnlessInterrupted("the test for a reboot must exit with 0 for yes or 1 for no", err)
}

func (h *sshHost) LockForReboot(ctx context.Context) error {
	return h.run.jumpLocks.lockForReboot(ctx, h.session.Index)
}

func (h *sshHost) AwaitBoot(ctx context.Context, oldID string) (id string, err error) {
	err = h.useRemote(func() (err error) {
		id, err = rollout.AwaitBoot(ctx, h.session.remote, oldID)
		return err
	})
	return id, err
}

func (h *sshHost) Reboot(ctx context.Context) error {
	err := h.useConn(ctx, func(conn *sshrun.Conn) error {
		return conn.Reboot(ctx, h.rebootStageCommand(h.run.Reboot.Command))
	})
	return wrapUnlessInterrupted("the reboot command was refused", err)
}

func (h *sshHost) Health(ctx context.Context) error {
	health := h.run.Health
	check := sshrun.Command{Line: health.Command, Env: slices.Concat(h.session.Env, health.Env), As: h.session.As}
	timeout := cmp.Or(health.Timeout, time.Minute)
	return h.useRemote(func() error { return rollout.AwaitHealth(ctx, h.session.remote, check, timeout) })
}

// wrapUnlessInterrupted adds an explanation to an error. It returns nil and interrupts unchanged,
// because the explanation would blame the command for an interrupt.
func wrapUnlessInterrupted(explanation string, err error) error {
	if err == nil || errors.Is(err, sshrun.ErrInterrupted) {
		return err
	}
	return fmt.Errorf("%s: %w", explanation, err)
}
