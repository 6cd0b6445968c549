package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// A client is one process's access to one machine. It implements rollout.Host and rollout.Durable.
type client struct {
	process *process
	machine *machine
	mark    string
}

func (p *process) newClient(s *fleet.Session) rollout.Host {
	c := &client{process: p, machine: p.world.machine(s.Host)}
	p.world.locked(func() {
		m := c.machine
		p.loginAt[m] = time.Now()
		m.retriedAsLost[p.run] = m.retriedAsLost[p.run] || p.retry.Lost
		// Work that really passed may be repeated only with --retry-lost, by a user who cannot know that.
		if work := m.work[p.run]; work != nil && (p.retry.Lost || p.retry.Failed && work.err != nil) {
			work.repeatIsWanted = true
		}
	})
	return c
}

var (
	errInterrupted = &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}
	errNoAnswer    = &sshrun.Error{Status: sshrun.Unreachable, Err: errors.New("no answer")}
	errDropped     = &sshrun.Error{Status: sshrun.Lost, Err: errors.New("the connection dropped")}
)

// do performs one atomic action, unless the process has been killed or ctx has ended.
func (c *client) do(ctx context.Context, act func() error) (err error) {
	p := c.process
	err = errInterrupted
	p.step()
	p.world.locked(func() {
		if !p.dead && ctx.Err() == nil {
			p.safeSize = p.journalSize()
			err = act()
			p.world.checkListed()
		}
	})
	if p.isDead() {
		<-p.gone // a killed process records nothing more
	}
	return err
}

// onHost is like do, for an action that needs a login.
func (c *client) onHost(ctx context.Context, act func() error) error {
	return c.do(ctx, func() error {
		if !c.machine.up() || c.machine.fault("refused logins") {
			return errNoAnswer
		}
		return act()
	})
}

// await waits for a command to end. It reports false if the process is killed or interrupted first.
func (c *client) await(ctx context.Context, cmd *command) bool {
	var endsAt time.Time
	c.process.world.locked(func() { endsAt = cmd.endsAt })
	retry.Sleep(ctx, time.Until(endsAt))
	return c.do(ctx, func() error { return nil }) == nil
}

// stop ends a command after an interrupt, as the real engine does.
func (c *client) stop(cmd *command) (err error) {
	err = sshrun.ErrStopped
	c.process.world.locked(func() {
		if !c.process.dead && time.Now().Before(cmd.endsAt) {
			cmd.endsAt = time.Now()
			cmd.err = err
		} else if !c.process.dead {
			err = cmd.err
		}
	})
	return err
}

func (c *client) Login(ctx context.Context) error {
	return c.onHost(ctx, func() error {
		// A rollout or a release with no health check has only its own stages to go by.
		if c.process.journalPath != "" && !c.process.checksHealth && !c.process.isReplaced() {
			c.machine.sick = false
		}
		return nil
	})
}

func (*client) Check(context.Context) error               { return nil }
func (*client) Download(context.Context) (bool, error)    { return true, nil }
func (*client) AwaitUnblocked(context.Context) error      { return nil }
func (*client) LockForReboot(context.Context) error       { return nil }
func (*client) NeedsReboot(context.Context) (bool, error) { return true, nil }

func (c *client) Hook(ctx context.Context, stage journal.Stage, name string) error {
	m := c.machine
	if err := c.AwaitHook(ctx, name); err != nil {
		return err
	}
	name = c.hookKey(name)
	var cmd *command
	err := c.do(ctx, func() error {
		// A late hook has had no effect, so it must not stand in for its successor's.
		if earlier := m.commands[name]; earlier == nil || earlier.err != nil || earlier.isLate {
			m.commands[name] = m.startHook(c.process, stage)
		}
		cmd = m.commands[name]
		return nil
	})
	switch {
	case err != nil:
		return err
	case !c.await(ctx, cmd):
		return c.stop(cmd)
	}
	return cmd.err
}

// hookKey returns a hook's key in the machine's commands. A process finds only the hooks of its own site.
func (c *client) hookKey(path string) string { return c.process.site + " " + filepath.Base(path) }

func (c *client) AwaitHook(ctx context.Context, path string) error {
	var cmd *command
	c.process.world.locked(func() { cmd = c.machine.commands[c.hookKey(path)] })
	if cmd == nil {
		return nil
	}
	c.process.count("waits for hooks")
	if !c.await(ctx, cmd) {
		return c.stopIfOwn(cmd, path)
	}
	return nil
}

// stopIfOwn stops a hook that a resume has picked up. A hook of another run is only waited for.
func (c *client) stopIfOwn(cmd *command, path string) error {
	if path == filepath.Base(path) {
		return cmp.Or(c.stop(cmd), sshrun.ErrStopped)
	}
	return errInterrupted
}

func (c *client) WorkIsRunning(ctx context.Context, mark string) (running bool, err error) {
	err = c.onHost(ctx, func() error {
		running = slices.ContainsFunc(c.machine.active, func(cmd *command) bool { return cmd.mark == mark })
		if running {
			c.machine.world.events["waits for work"]++
		}
		return nil
	})
	return running, err
}

func (c *client) Work(ctx context.Context, r *rollout.HostRun) error {
	c.mark = r.Mark
	if run := c.process.run; run != nil && run.spec.Work.Command.Durable {
		return r.RunDurably(ctx, c)
	}
	var cmd *command
	err := c.onHost(ctx, func() error {
		cmd = c.machine.startWork(c.process, c.mark)
		if c.process.run != nil && c.machine.fault("drops") {
			cmd.unwatched = true
			return errDropped
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !c.await(ctx, cmd):
		return c.stop(cmd)
	}
	return cmd.err
}

func (c *client) Prepare(ctx context.Context, name string) (string, error) {
	return "folder", c.onHost(ctx, func() error {
		c.machine.folders[name] = true
		return nil
	})
}

func (c *client) Await(ctx context.Context, name, _ string) error {
	m := c.machine
	var cmd *command
	err := c.onHost(ctx, func() error {
		if m.commands[name] == nil && !m.folders[name] && c.process.isReplaced() {
			return sshrun.ErrVanished // its successor has collected the work
		}
		if m.commands[name] == nil && !m.folders[name] {
			m.world.violates(5, "the folder of the work on %s was removed before its outcome was on disk", m.name)
		}
		if m.commands[name] == nil {
			m.commands[name] = m.startWork(c.process, c.mark)
		}
		cmd = m.commands[name]
		return nil
	})
	if err != nil || !c.await(ctx, cmd) {
		m.world.locked(func() {
			if cmd != nil {
				cmd.unwatched = true
			}
		})
		return &sshrun.Error{Status: sshrun.Lost, Err: sshrun.ErrStillRunning}
	}
	return cmd.err
}

func (c *client) Remove(ctx context.Context, name, _ string) error {
	return c.do(context.WithoutCancel(ctx), func() error {
		delete(c.machine.folders, name)
		delete(c.machine.commands, name)
		return nil
	})
}

func (c *client) AwaitBoot(ctx context.Context, oldID string) (id string, _ error) {
	for {
		err := c.do(ctx, func() error {
			if !c.machine.up() {
				return errNoAnswer
			}
			id = fmt.Sprint("boot ", c.machine.boots)
			return nil
		})
		switch {
		case err == nil && id != oldID:
			return id, nil
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return "", &sshrun.Error{Status: sshrun.Timeout, Err: cause.ErrReboot}
		case ctx.Err() != nil:
			return "", &sshrun.Error{Status: sshrun.Lost, Err: sshrun.ErrInterrupted}
		}
		retry.Sleep(ctx, 40*time.Second)
	}
}

func (c *client) Reboot(ctx context.Context) error {
	return c.onHost(ctx, func() error { return c.machine.startReboot(c.process) })
}

func (c *client) Health(ctx context.Context) error {
	return c.do(ctx, func() error {
		if c.machine.startsLate(c.process, journal.Health) {
			return nil
		}
		c.machine.sick = !c.machine.up() || c.machine.fault("failed checks")
		if c.machine.sick {
			return cause.ErrHealth
		}
		return nil
	})
}

func (c *client) ActiveUnits(ctx context.Context) ([]string, error) {
	return []string{"app.service"}, c.onHost(ctx, func() error { return nil })
}

func (c *client) Verify(ctx context.Context, _ []string) error {
	return c.do(ctx, func() error {
		if !c.machine.up() {
			return cause.ErrBoot
		}
		return nil
	})
}
