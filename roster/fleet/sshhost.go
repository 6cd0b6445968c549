package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/internal/engine/hook"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// An sshHost performs the stages of a run on one host, over SSH. It implements rollout.Host.
type sshHost struct {
	run     *run
	session *Session
}

func (r *run) newHost(s *Session) rollout.Host {
	if simulate := r.fleet.simulation.NewHost; simulate != nil {
		return simulate(s)
	}
	return &sshHost{run: r, session: s}
}

// useRemote calls use, which uses the session's remote, through [sshrun.Remote.Do].
// The error has the status Unreachable or Skipped only if use started nothing on the host.
func (h *sshHost) useRemote(use func() error) error {
	if err := h.run.logins[h.session.Index].Err; err != nil {
		return err
	}
	result := h.session.remote.Do(use)
	h.session.notes = append(h.session.notes, result.Notes...)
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

func (h *sshHost) Check(ctx context.Context) error {
	drains := h.run.drains()
	if !drains && h.run.Reboot == nil {
		return nil
	}
	err := h.useConn(ctx, func(conn *sshrun.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		as := h.session.As
		if drains && as.Sudo {
			if err := conn.Run(ctx, sshrun.Command{Line: "true", As: as}); err != nil {
				return err
			}
		}
		if h.run.Reboot != nil {
			if err := conn.CheckReboot(ctx, as); err != nil {
				return fmt.Errorf("the reboot needs root: %w", err)
			}
		}
		if drains && h.run.Durable && !h.run.patches() {
			if err := conn.CheckDurable(ctx, as); err != nil {
				return err
			}
		}
		if drains && h.run.needs.Check != nil {
			return h.run.needs.Check(ctx, h.session)
		}
		return nil
	})
	return beforeDrain(ctx, checkFailed, err)
}

const checkFailed = "a check failed, so nothing was changed"

// beforeDrain returns the error to report for something that failed without disturbing the host. err may be nil.
func beforeDrain(ctx context.Context, explanation string, err error) error {
	switch status := sshrun.ResultOf(err).Status; {
	case err == nil, status == sshrun.Unreachable:
		return err
	case ctx.Err() != nil:
		return &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}
	}
	return &sshrun.Error{Status: sshrun.Failed, Err: fmt.Errorf("%s: %w", explanation, err)}
}

func (h *sshHost) Download(ctx context.Context) (isDue bool, err error) {
	err = h.useConn(ctx, func(*sshrun.Conn) (err error) {
		ctx, cancel := withLimit(ctx, h.run.Timeout)
		defer cancel()
		isDue, err = h.run.needs.Download(ctx, h.session)
		return err
	})
	if err == nil && !isDue && h.run.Reboot != nil {
		isDue, err = h.NeedsReboot(ctx)
	}
	return isDue, beforeDrain(ctx, "no package was changed", err)
}

func (h *sshHost) ActiveUnits(ctx context.Context) (units []string, err error) {
	timed, cancel := prompting.WithTimeout(ctx, checkTimeout)
	defer cancel()
	err = h.useRemote(func() (err error) {
		units, err = rollout.ActiveUnits(timed, h.session.remote, h.session.As)
		return err
	})
	if h.session.hostRun.Stage == "" {
		err = beforeDrain(ctx, checkFailed, err)
	}
	return units, err
}

// checkTimeout bounds the commands that only look at a host.
const checkTimeout = 5 * time.Minute

func (h *sshHost) AwaitHook(ctx context.Context, path string) error { return hook.Wait(ctx, path) }

func (h *sshHost) WorkIsRunning(ctx context.Context, mark string) (bool, error) {
	if h.session.Host.Raw {
		return false, errors.New("a raw host cannot show whether its lost work has ended; " +
			"look for yourself, then use resume --retry-lost or release --force")
	}
	ctx, cancel := prompting.WithTimeout(ctx, checkTimeout)
	defer cancel()
	conn, err := h.session.remote.Conn(ctx)
	if err != nil {
		return false, err
	}
	return conn.Marked(ctx, mark, h.session.As)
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
		Path:    filepath.Join(h.run.scratchDir, name),
		Output:  h.session.Stderr,
	}
	if err := local.Run(ctx); err != nil {
		return fmt.Errorf("the %s hook did not pass: %w", stage, err)
	}
	return nil
}

func (h *sshHost) Work(ctx context.Context, hostRun *rollout.HostRun) error {
	s := h.session
	if hostRun.Mark != "" {
		s.As.Mark = hostRun.Mark
		defer func() { s.As.Mark = "" }()
	}
	if h.run.Durable {
		// Durable work logs in by itself, keeps trying for as long as it takes, and applies the time limit.
		s.durable = true
		if hostRun.Exit == nil {
			defer s.saveOutput()()
		}
		return h.useRemote(func() error { return h.run.work(ctx, s) })
	}
	return h.useConn(ctx, func(*sshrun.Conn) error {
		ctx, cancel := withLimit(ctx, h.run.Timeout)
		defer cancel()
		return h.run.work(ctx, s)
	})
}

// withLimit is like context.WithTimeout, except that zero means no limit.
func withLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}

// rebootStageCommand returns a command for the reboot stage. Unlike the work, it does not get the session's Env.
func (h *sshHost) rebootStageCommand(line string) sshrun.Command {
	return sshrun.Command{Line: line, As: h.session.As, Stdout: h.session.Stdout, Stderr: h.session.Stderr}
}

// withReconnects calls use, which must be safe to repeat, until the host has answered it.
func (h *sshHost) withReconnects(ctx context.Context, use func() error) error {
	return h.useRemote(func() error {
		return rollout.WithReconnects(ctx, h.session.remote, func(*sshrun.Conn) error { return use() })
	})
}

func (h *sshHost) NeedsReboot(ctx context.Context) (needed bool, err error) {
	ctx, cancel := prompting.WithTimeout(ctx, h.run.stages.RebootTimeout)
	defer cancel()
	if ask := h.run.needs.RebootNeeded; ask != nil {
		err = h.withReconnects(ctx, func() (err error) {
			needed, err = ask(ctx, h.session)
			return err
		})
		return needed, err
	}
	condition := h.run.Reboot.If
	if condition == "" {
		return true, nil
	}
	err = h.useRemote(func() (err error) {
		needed, err = rollout.CheckCondition(ctx, h.session.remote, h.rebootStageCommand(condition))
		return err
	})
	return needed, wrapUnlessInterrupted("the test for a reboot must exit with 0 for yes or 1 for no", err)
}

func (h *sshHost) LockForReboot(ctx context.Context) error {
	return h.run.jumpLocks.lockForReboot(ctx, h.session.Index)
}

func (h *sshHost) AwaitUnblocked(ctx context.Context) error {
	s := h.session
	sayWhy := func(blockers string) { fmt.Fprintln(s.Stderr, "waiting to reboot:", blockers) }
	return h.useRemote(func() error { return rollout.AwaitUnblocked(ctx, s.remote, s.As, sayWhy) })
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
	if errors.Is(err, sshrun.ErrRebootUnconfirmed) {
		return err
	}
	return wrapUnlessInterrupted("the reboot command was refused", err)
}

func (h *sshHost) Verify(ctx context.Context, units []string) error {
	s := h.session
	ctx, cancel := prompting.WithTimeout(ctx, h.run.stages.RebootTimeout)
	defer cancel()
	// The work's own check comes first, so that its report is complete even if a unit has failed.
	if verify := h.run.needs.Verify; verify != nil {
		if err := h.withReconnects(ctx, func() error { return verify(ctx, s) }); err != nil {
			return err
		}
	}
	return h.useRemote(func() error { return rollout.AwaitUnits(ctx, s.remote, s.As, units) })
}

const defaultHealthTimeout = time.Minute

func (h *sshHost) Health(ctx context.Context) error {
	health := h.run.Health
	check := sshrun.Command{Line: health.Command, Env: slices.Concat(h.session.Env, health.Env), As: h.session.As}
	limits := rollout.HealthLimits{Timeout: cmp.Or(health.Timeout, defaultHealthTimeout), For: health.For}
	return h.useRemote(func() error { return rollout.AwaitHealth(ctx, h.session.remote, check, limits) })
}

// wrapUnlessInterrupted adds an explanation to an error. It returns nil and interrupts unchanged,
// because the explanation would blame the command for an interrupt.
func wrapUnlessInterrupted(explanation string, err error) error {
	if err == nil || errors.Is(err, sshrun.ErrInterrupted) {
		return err
	}
	return fmt.Errorf("%s: %w", explanation, err)
}
