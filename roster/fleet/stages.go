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

// A stageDoer does the stages of one host's turn over SSH. It implements rollout.Host.
type stageDoer struct {
	*Session
	run   *run
	notes []string
}

// do runs one stage's use of the connection. Its error says Unreachable or Skipped only if nothing of that began.
func (d *stageDoer) do(use func() error) error {
	if err := d.run.logins[d.Index].Err; err != nil {
		return err
	}
	result := d.remote.Do(use)
	d.notes = append(d.notes, result.Notes...)
	return result.Err
}

// withConn is do, after a login if one is needed. The login does not use up the time that use may allow itself.
func (d *stageDoer) withConn(ctx context.Context, use func(*sshrun.Conn) error) error {
	return d.do(func() error {
		conn, err := d.remote.Conn(ctx)
		if err != nil {
			return err
		}
		return use(conn)
	})
}

func (d *stageDoer) Login(ctx context.Context) error {
	return d.withConn(ctx, func(*sshrun.Conn) error {
		if d.run.needs.Admit == nil {
			return nil
		}
		return d.run.needs.Admit(ctx, d.Session)
	})
}

func (d *stageDoer) Hook(ctx context.Context, stage journal.Stage, name string) error {
	h := hook.Hook{
		Command: d.run.Before, Dir: d.run.HookDir, Env: hook.Environment(d.Host, d.run.id),
		Path: filepath.Join(d.run.scratch, name+"-"+string(stage)), Output: d.Stderr,
	}
	if stage == journal.After {
		h.Command = d.run.After
	}
	if err := h.Run(ctx); err != nil {
		return fmt.Errorf("the %s hook did not pass: %w", stage, err)
	}
	return nil
}

func (d *stageDoer) Work(ctx context.Context, t *rollout.HostRun) error {
	work := func() error {
		ctx, cancel := d.withTimeout(ctx)
		defer cancel()
		return d.run.work(ctx, d.Session)
	}
	if d.run.Durable {
		d.turn = t
		return d.do(work) // it logs in by itself, for as long as that takes
	}
	return d.withConn(ctx, func(*sshrun.Conn) error { return work() })
}

func (d *stageDoer) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if d.run.Timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, d.run.Timeout)
}

func (d *stageDoer) NeedsReboot(ctx context.Context) (bool, error) {
	o := d.run.Reboot
	if o.If == "" {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, d.run.stages.RebootTimeout)
	defer cancel()
	var needed bool
	err := d.do(func() (err error) {
		needed, err = rollout.Ask(ctx, d.remote, sshrun.Command{Line: o.If, As: d.As, Stdout: d.Stdout, Stderr: d.Stderr})
		return err
	})
	return needed, prefixed("the test for a reboot must exit with 0 for yes or 1 for no", err)
}

func (d *stageDoer) Withdraw(ctx context.Context) error { return d.run.jumps.withdraw(ctx, d.Index) }

func (d *stageDoer) AwaitBoot(ctx context.Context, old string) (id string, err error) {
	err = d.do(func() (err error) {
		id, err = rollout.AwaitBoot(ctx, d.remote, old)
		return err
	})
	return id, err
}

func (d *stageDoer) Reboot(ctx context.Context) error {
	return prefixed("the reboot command was refused", d.withConn(ctx, func(conn *sshrun.Conn) error {
		return conn.Reboot(ctx, sshrun.Command{Line: d.run.Reboot.Command, As: d.As, Stdout: d.Stdout, Stderr: d.Stderr})
	}))
}

func (d *stageDoer) Health(ctx context.Context) error {
	health := d.run.Health
	check := sshrun.Command{Line: health.Command, Env: slices.Concat(d.Env, health.Env), As: d.As}
	return d.do(func() error { return rollout.AwaitHealth(ctx, d.remote, check, cmp.Or(health.Timeout, time.Minute)) })
}

// prefixed returns nil for a nil error. An interrupt is no failure of what the text names, so it gets none.
func prefixed(text string, err error) error {
	if err == nil || errors.Is(err, sshrun.ErrInterrupted) {
		return err
	}
	return fmt.Errorf("%s: %w", text, err)
}
