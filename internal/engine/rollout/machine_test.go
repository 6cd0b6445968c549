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
// It holds the truth that the journal is compared with, and outlives every process.
type machine struct {
	*simulation
	index int
	dice  *rand.Rand
	// limit is that of the host's wave.
	limit int

	// starts counts the starts of the work, and allowed those that the user has asked for.
	starts, allowed int
	// began is set once anything has been changed.
	began bool
	// passed holds the outcome of the latest try at each stage.
	passed map[journal.Stage]bool

	drained, needsReboot bool
	// A reboot is pending from its command until upAt. The host takes logins until downAt.
	rebooting    bool
	downAt, upAt time.Time
	boots        int

	// jobs are the hooks and durable commands that have been started, by name.
	jobs    map[string]*job
	folders map[string]bool
}

type job struct {
	endsAt time.Time
	err    error
}

var (
	errNoAnswer = &sshrun.Error{Status: sshrun.Unreachable, Err: errors.New("no answer")}
	errDropped  = &sshrun.Error{Status: sshrun.Lost, Err: errors.New("the connection dropped")}
	errStopped  = sshrun.ErrStopped
)

const never = 1000 * time.Hour

func (m *machine) strikes(fault string) bool {
	struck := m.dice.Float64() < m.faultRate
	if struck {
		m.seen[fault]++
	}
	return struck
}

func (m *machine) aWhile() time.Duration {
	return time.Duration(1+m.dice.IntN(30_000)) * time.Millisecond
}

// up reports whether the host takes logins.
func (m *machine) up() bool {
	if m.rebooting && !time.Now().Before(m.upAt) {
		m.rebooting = false
		m.needsReboot = false
		m.boots = m.boots + 1
	}
	return !m.rebooting || time.Now().Before(m.downAt)
}

// out reports whether the host is down or drained.
// With no After hook, a drained host is back once it has passed every stage.
func (m *machine) out() bool { return !m.up() || m.rebooting || m.drained && m.unpassed() != "" }

// takeOut checks that the wave has room for this host.
func (m *machine) takeOut() {
	others := 0
	for _, other := range m.machines {
		if other.out() {
			others++
		}
	}
	if !m.out() && others >= m.limit {
		m.t.Errorf("host %d is taken out of service beside %d others, in a wave of %d", m.index, others, m.limit)
	}
}

func (m *machine) startWork() *job {
	m.starts = m.starts + 1
	m.began = true
	if m.starts > m.allowed {
		m.t.Errorf("host %d has its work started %d times, and was to have %d", m.index, m.starts, m.allowed)
	}
	j := &job{endsAt: time.Now().Add(m.aWhile())}
	if m.strikes("failed work") {
		j.err = &sshrun.ExitError{Code: 1 + m.dice.IntN(2)}
	}
	code, _ := exitOf(j.err)
	m.passed[journal.Work] = code == 0 || slices.Contains(m.stages.OKExit, code)
	return j
}

// A contact is one process's way to a machine. It implements Host and Durable.
type contact struct {
	*machine
	process *process
}

// step does one indivisible thing, unless the process is dead or interrupted by then.
func (c contact) step(ctx context.Context, act func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.process.survives() || ctx.Err() != nil {
		return errInterrupted
	}
	return act()
}

// onHost is step, for a thing that needs a login.
func (c contact) onHost(ctx context.Context, act func() error) error {
	return c.step(ctx, func() error {
		if !c.up() || c.strikes("refused logins") {
			return errNoAnswer
		}
		return act()
	})
}

func (c contact) Login(ctx context.Context) error { return c.onHost(ctx, func() error { return nil }) }

func (c contact) Hook(ctx context.Context, stage journal.Stage, name string) error {
	name += string(stage)
	var j *job
	err := c.step(ctx, func() error {
		if c.jobs[name] == nil {
			c.jobs[name] = c.startHook(stage)
		}
		j = c.jobs[name]
		return nil
	})
	if err != nil {
		return err
	}
	if c.await(ctx, j) {
		return j.err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.process.dead { // an interrupt ends the hook, and a kill does not
		delete(c.jobs, name)
	}
	return errStopped
}

func (m *machine) startHook(stage journal.Stage) *job {
	j := &job{endsAt: time.Now().Add(m.aWhile())}
	if m.strikes("failed hooks") {
		j.err = errors.New("exit 1")
	}
	if stage == journal.Before {
		m.takeOut()
		m.drained = true
		clear(m.passed)
	}
	if unpassed := m.unpassed(); stage == journal.After && unpassed != "" && unpassed != stage {
		m.t.Errorf("host %d is put back, and has not passed the stage %s", m.index, unpassed)
	}
	m.began = true
	m.passed[stage] = j.err == nil
	return j
}

// await reports whether the process sees a job end.
func (c contact) await(ctx context.Context, j *job) bool {
	select {
	case <-time.After(time.Until(j.endsAt)):
	case <-ctx.Done():
	}
	return c.step(ctx, func() error { return nil }) == nil
}

func (c contact) Work(ctx context.Context, t *HostRun) error {
	if c.durable {
		return t.Durably(ctx, c)
	}
	var j *job
	var dropped bool
	err := c.onHost(ctx, func() error {
		j = c.startWork()
		dropped = c.strikes("drops")
		return nil
	})
	switch {
	case err != nil:
		return err
	case dropped:
		return errDropped
	case !c.await(ctx, j):
		return &sshrun.Error{Status: sshrun.Lost, Err: errStopped}
	}
	return j.err
}

func (c contact) Prepare(ctx context.Context, name string) (string, error) {
	err := c.onHost(ctx, func() error {
		c.folders[name] = true
		if c.strikes("drops") {
			return errDropped
		}
		return nil
	})
	return "folder of " + name, err
}

func (c contact) Await(ctx context.Context, name, _ string) error {
	var j *job
	err := c.onHost(ctx, func() error {
		if c.jobs[name] == nil && c.folders[name] {
			c.jobs[name] = c.startWork()
		}
		j = c.jobs[name]
		return nil
	})
	if err == nil && j == nil {
		c.t.Errorf("host %d had its folder removed before the outcome was on disk", c.index)
		return errDropped
	}
	if err != nil || !c.await(ctx, j) {
		return &sshrun.Error{Status: sshrun.Lost, Err: sshrun.ErrStillRunning}
	}
	return j.err
}

func (c contact) Remove(ctx context.Context, name, _ string) error {
	return c.step(context.WithoutCancel(ctx), func() error {
		delete(c.folders, name)
		delete(c.jobs, name)
		return nil
	})
}

func (c contact) NeedsReboot(ctx context.Context) (needed bool, err error) {
	err = c.onHost(ctx, func() error {
		needed = c.needsReboot
		return nil
	})
	return needed, err
}

func (c contact) Withdraw(context.Context) error { return nil }

func (c contact) AwaitBoot(ctx context.Context, old string) (id string, _ error) {
	for {
		err := c.onHost(ctx, func() error {
			id = fmt.Sprint("boot ", c.boots)
			return nil
		})
		switch {
		case err == nil && id != old:
			return id, nil
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return "", &sshrun.Error{Status: sshrun.Timeout, Err: cause.ErrReboot}
		case ctx.Err() != nil:
			return "", &sshrun.Error{Status: sshrun.Lost, Err: sshrun.ErrInterrupted}
		}
		time.Sleep(10 * time.Second)
	}
}

func (c contact) Reboot(ctx context.Context) error {
	return c.onHost(ctx, func() error {
		if c.rebooting || c.strikes("refused reboots") {
			return &sshrun.ExitError{Code: 1}
		}
		c.takeOut()
		c.began, c.rebooting, c.downAt = true, true, time.Now().Add(c.aWhile())
		c.upAt = c.downAt.Add(c.aWhile())
		if c.strikes("hosts that never return") {
			c.upAt = c.downAt.Add(never)
		}
		return nil
	})
}

func (c contact) Health(ctx context.Context) error {
	return c.step(ctx, func() error {
		c.passed[journal.Health] = c.up() && !c.strikes("failed checks")
		if !c.passed[journal.Health] {
			return cause.ErrHealth
		}
		return nil
	})
}

// unpassed returns the first stage that has not truly passed, or "".
func (m *machine) unpassed() journal.Stage {
	m.passed[journal.Reboot] = m.up() && !m.rebooting && !m.needsReboot
	for _, stage := range m.stages.Order {
		if !m.passed[stage] {
			return stage
		}
	}
	return ""
}
