package rollout

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// A machine is one simulated host, with its hooks.
// It holds the real state that the journal is compared with, and outlives every process.
type machine struct {
	sim    *simulation
	index  int
	random *rand.Rand
	// limit is the limit of the host's wave.
	limit int

	// starts is how many times the work has started, and allowedStarts how many times the user has asked for it.
	starts, allowedStarts int
	// changed is set once a hook, the work or a reboot has begun.
	changed bool
	// passed holds the outcome of the latest try at each stage.
	passed map[journal.Stage]bool

	drained, needsReboot bool
	// A reboot is pending from its command until upAt. The host takes logins until downAt.
	rebooting    bool
	downAt, upAt time.Time
	boots        int

	// commands are the hooks and durable commands that have been started, by name.
	commands map[string]*command
	folders  map[string]bool
}

// A command is a simulated hook, or one start of the work.
type command struct {
	endsAt time.Time
	err    error
}

var (
	errNoAnswer = &sshrun.Error{Status: sshrun.Unreachable, Err: errors.New("no answer")}
	errDropped  = &sshrun.Error{Status: sshrun.Lost, Err: errors.New("the connection dropped")}
	errStopped  = sshrun.ErrStopped
)

const never = 1000 * time.Hour

// injectFault decides at random whether a fault happens now, and counts it if so.
func (m *machine) injectFault(fault string) bool {
	injected := m.random.Float64() < m.sim.faultRate
	if injected {
		m.sim.events[fault]++
	}
	return injected
}

func (m *machine) randomDuration() time.Duration {
	return time.Duration(1+m.random.IntN(30_000)) * time.Millisecond
}

// up reports whether the host takes logins.
func (m *machine) up() bool {
	if m.rebooting && !time.Now().Before(m.upAt) {
		m.rebooting = false
		m.needsReboot = false
		m.boots++
	}
	return !m.rebooting || time.Now().Before(m.downAt)
}

// outOfService reports whether the host is down or drained.
// With no After hook, a drained host is back in service once it has passed every stage.
func (m *machine) outOfService() bool {
	if !m.up() || m.rebooting {
		return true
	}
	return m.drained && m.firstUnpassedStage() != ""
}

// checkWaveLimit fails the test if taking this host out of service would exceed its wave's limit.
func (m *machine) checkWaveLimit() {
	others := 0
	for _, other := range m.sim.machines {
		if other.outOfService() {
			others++
		}
	}
	if !m.outOfService() && others >= m.limit {
		m.sim.t.Errorf("host %d is taken out of service beside %d others, in a wave of %d", m.index, others, m.limit)
	}
}

func (m *machine) startWork() *command {
	m.starts++
	m.changed = true
	if m.starts > m.allowedStarts {
		m.sim.t.Errorf("host %d has its work started %d times, want at most %d", m.index, m.starts, m.allowedStarts)
	}
	cmd := &command{endsAt: time.Now().Add(m.randomDuration())}
	if m.injectFault("failed work") {
		cmd.err = &sshrun.ExitError{Code: 1 + m.random.IntN(2)}
	}
	code, _ := exitStatus(cmd.err)
	m.passed[journal.Work] = code == 0 || slices.Contains(m.sim.stages.OKExit, code)
	return cmd
}

// A client is one process's access to a machine. It implements Host and Durable.
type client struct {
	sim     *simulation
	machine *machine
	process *process
}

// step performs one atomic action, unless the process has been killed or interrupted.
func (c client) step(ctx context.Context, act func() error) error {
	c.sim.mu.Lock()
	defer c.sim.mu.Unlock()
	if !c.process.takeStep() || ctx.Err() != nil {
		return errInterrupted
	}
	return act()
}

// onHost is like step, for an action that needs a login.
func (c client) onHost(ctx context.Context, act func() error) error {
	return c.step(ctx, func() error {
		if !c.machine.up() || c.machine.injectFault("refused logins") {
			return errNoAnswer
		}
		return act()
	})
}

func (c client) Login(ctx context.Context) error { return c.onHost(ctx, func() error { return nil }) }

func (c client) Hook(ctx context.Context, stage journal.Stage, name string) error {
	name += string(stage)
	var cmd *command
	err := c.step(ctx, func() error {
		if c.machine.commands[name] == nil {
			c.machine.commands[name] = c.machine.startHook(stage)
		}
		cmd = c.machine.commands[name]
		return nil
	})
	if err != nil {
		return err
	}
	if c.waitFor(ctx, cmd) {
		return cmd.err
	}
	c.sim.mu.Lock()
	defer c.sim.mu.Unlock()
	if !c.process.dead { // an interrupt stops the hook, but it survives if roster is killed
		delete(c.machine.commands, name)
	}
	return errStopped
}

func (m *machine) startHook(stage journal.Stage) *command {
	cmd := &command{endsAt: time.Now().Add(m.randomDuration())}
	if m.injectFault("failed hooks") {
		cmd.err = errors.New("exit 1")
	}
	if stage == journal.Before {
		m.checkWaveLimit()
		m.drained = true
		clear(m.passed)
	}
	if unpassed := m.firstUnpassedStage(); stage == journal.After && unpassed != "" && unpassed != stage {
		m.sim.t.Errorf("host %d is put back, and has not passed the stage %s", m.index, unpassed)
	}
	m.changed = true
	m.passed[stage] = cmd.err == nil
	return cmd
}

// waitFor waits for a command to end. It returns false if the process is killed or interrupted first.
func (c client) waitFor(ctx context.Context, cmd *command) bool {
	select {
	case <-time.After(time.Until(cmd.endsAt)):
	case <-ctx.Done():
	}
	return c.step(ctx, func() error { return nil }) == nil
}

func (c client) Work(ctx context.Context, r *HostRun) error {
	if c.sim.durable {
		return r.RunDurably(ctx, c)
	}
	var cmd *command
	var dropped bool
	err := c.onHost(ctx, func() error {
		cmd = c.machine.startWork()
		dropped = c.machine.injectFault("drops")
		return nil
	})
	switch {
	case err != nil:
		return err
	case dropped:
		return errDropped
	case !c.waitFor(ctx, cmd):
		return &sshrun.Error{Status: sshrun.Lost, Err: errStopped}
	}
	return cmd.err
}

func (c client) Prepare(ctx context.Context, name string) (string, error) {
	err := c.onHost(ctx, func() error {
		c.machine.folders[name] = true
		if c.machine.injectFault("drops") {
			return errDropped
		}
		return nil
	})
	return "folder of " + name, err
}

func (c client) Await(ctx context.Context, name, _ string) error {
	var cmd *command
	err := c.onHost(ctx, func() error {
		if c.machine.commands[name] == nil && c.machine.folders[name] {
			c.machine.commands[name] = c.machine.startWork()
		}
		cmd = c.machine.commands[name]
		return nil
	})
	if err == nil && cmd == nil {
		c.sim.t.Errorf("host %d had its folder removed before the outcome was on disk", c.machine.index)
		return errDropped
	}
	if err != nil || !c.waitFor(ctx, cmd) {
		return &sshrun.Error{Status: sshrun.Lost, Err: sshrun.ErrStillRunning}
	}
	return cmd.err
}

func (c client) Remove(ctx context.Context, name, _ string) error {
	return c.step(context.WithoutCancel(ctx), func() error {
		delete(c.machine.folders, name)
		delete(c.machine.commands, name)
		return nil
	})
}

func (c client) NeedsReboot(ctx context.Context) (needed bool, err error) {
	err = c.onHost(ctx, func() error {
		needed = c.machine.needsReboot
		return nil
	})
	return needed, err
}

func (c client) LockForReboot(context.Context) error { return nil }

func (c client) AwaitBoot(ctx context.Context, oldID string) (id string, _ error) {
	for {
		err := c.onHost(ctx, func() error {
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
		time.Sleep(10 * time.Second)
	}
}

func (c client) Reboot(ctx context.Context) error { return c.onHost(ctx, c.machine.startReboot) }

func (m *machine) startReboot() error {
	if m.rebooting || m.injectFault("refused reboots") {
		return &sshrun.ExitError{Code: 1}
	}
	m.checkWaveLimit()
	m.changed = true
	m.rebooting = true
	m.downAt = time.Now().Add(m.randomDuration())
	m.upAt = m.downAt.Add(m.randomDuration())
	if m.injectFault("hosts that never return") {
		m.upAt = m.downAt.Add(never)
	}
	return nil
}

func (c client) Health(ctx context.Context) error {
	return c.step(ctx, func() error {
		c.machine.passed[journal.Health] = c.machine.up() && !c.machine.injectFault("failed checks")
		if !c.machine.passed[journal.Health] {
			return cause.ErrHealth
		}
		return nil
	})
}

// firstUnpassedStage returns the first stage that has not really passed, whatever the journal says, or "".
func (m *machine) firstUnpassedStage() journal.Stage {
	m.passed[journal.Reboot] = m.up() && !m.rebooting && !m.needsReboot
	for _, stage := range m.sim.stages.Order {
		if !m.passed[stage] {
			return stage
		}
	}
	return ""
}
