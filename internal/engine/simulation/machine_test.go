package simulation

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

const never = 1000 * time.Hour

// A machine is one simulated host, with its place in a load balancer. It holds the real state, and outlives every process.
type machine struct {
	world *world
	name  string

	// drained is set from the start of a before hook until an after hook has passed.
	// notServing is set only while no request can reach the host.
	drained, notServing bool
	sick                bool
	// membership is what --drain works on. The hooks stand for another load balancer.
	membership membership
	// A reboot is pending from its command until upAt. The host takes logins until downAt.
	rebooting, late bool
	downAt, upAt    time.Time
	boots           int
	rebootedBy      *process
	// takenBy is the latest process that has begun a stage here.
	takenBy *process

	// active holds the hooks and the work that have not ended.
	active []*command
	// commands are the hooks and durable commands that have been started, by name.
	commands map[string]*command
	folders  map[string]bool
	// work holds each run's latest work.
	work map[*run]*command
	// retriedAsLost holds the runs that have been resumed here with --retry-lost.
	retriedAsLost map[*run]bool
}

// A command is a hook, or one start of some work.
type command struct {
	stage   journal.Stage
	process *process
	mark    string
	endsAt  time.Time
	err     error
	// excused is set once the user has overridden the rules for it.
	excused bool
	// unwatched is set once its process has given up following it.
	unwatched bool
	// isLate is set if its process had been replaced. See startsLate.
	isLate bool
	// repeatIsWanted is set once the user has asked for the work to be repeated.
	repeatIsWanted bool
}

func (c *command) passed() bool { return c.err == nil && !time.Now().Before(c.endsAt) }

func (c *command) isPlainJob() bool { return c.stage == journal.Work && c.process.run == nil }

func (w *world) machine(h *roster.Host) *machine {
	return w.machines[slices.IndexFunc(w.machines, func(m *machine) bool { return m.name == h.Name })]
}

// fault decides at random whether a fault happens now, and counts it if so.
func (m *machine) fault(name string) bool {
	happens := m.world.random.Float64() < m.world.faultRate
	if happens {
		m.world.events[name]++
		m.world.note("%s: %s", m.name, name)
	}
	return happens
}

func (m *machine) randomDuration() time.Duration {
	return time.Duration(1+m.world.random.IntN(30_000)) * time.Millisecond
}

// catchUp applies all that has ended by now.
func (m *machine) catchUp() {
	if m.rebooting && !time.Now().Before(m.upAt) {
		m.rebooting = false
		m.boots++
	}
	m.active = slices.DeleteFunc(m.active, func(c *command) bool {
		if c.passed() && !c.excused && c.stage == journal.Before {
			m.notServing = true
		}
		if c.passed() && !c.excused && c.stage == journal.After {
			m.drained = false
		}
		return !time.Now().Before(c.endsAt)
	})
}

// up reports whether the host takes logins.
func (m *machine) up() bool {
	m.catchUp()
	return !m.rebooting || time.Now().Before(m.downAt)
}

func (m *machine) outOfService() bool {
	m.catchUp()
	isRollouts := func(c *command) bool { return !c.excused && !c.isPlainJob() }
	return m.drained || !m.membership.isServing() || m.sick || m.rebooting || slices.ContainsFunc(m.active, isRollouts)
}

func (m *machine) restoreByHand() {
	m.catchUp()
	m.drained = false
	m.notServing = false
	m.membership = membership{}
	m.sick = false
	m.upAt = time.Now()
	for _, c := range m.active {
		c.excused = c.excused || !c.isPlainJob()
	}
}

// forgetPlainJobs excuses the jobs of a process that counts as dead, because nobody knows of them any more.
func (m *machine) forgetPlainJobs(p *process) {
	for _, c := range m.active {
		c.excused = c.excused || c.process == p && c.isPlainJob()
	}
}

func (m *machine) processDied(p *process, hooksDie bool) {
	m.catchUp()
	m.forgetPlainJobs(p)
	for _, c := range m.active {
		if c.process == p && c.stage != journal.Work && hooksDie {
			m.world.events["hooks that died"]++
			c.endsAt = time.Now()
			c.err = errKilled
		}
	}
}

// begin checks rules 1 and 2 for a stage that changes the host.
func (m *machine) begin(p *process, stage journal.Stage) {
	w := m.world
	w.note("%s: %s on %s", p.name, stage, m.name)
	m.catchUp()
	isPlainJob := stage == journal.Work && p.run == nil
	for _, c := range m.active {
		if c.process.run == p.run && c.stage == journal.Work && p.retry.Lost {
			c.excused = true
		}
		// A plain job waits only for a rollout that is working on the host, and not for what one has left behind.
		isWatched := !c.process.dead && c.process.revoked.IsZero() && !c.unwatched
		if !c.excused && (!isPlainJob || !c.isPlainJob() && isWatched) {
			w.violates(1, "%s begins on %s during the %s of %s", stage, m.name, c.stage, c.process.name)
		}
	}
	if isPlainJob || stage == journal.After {
		return
	}
	if stage != journal.Before && p.run.spec.Rollout.Before != "" && !m.notServing {
		w.violates(1, "%s begins on %s, which is not drained", stage, m.name)
	}
	if isOut := m.membership.removed && m.membership.isSettled(); stage != journal.Before && p.run.spec.Rollout.Drain && !isOut {
		w.violates(1, "%s begins on %s, which is still in the group", stage, m.name)
	}
	others := 0
	for _, other := range w.machines {
		if other != m && other.outOfService() && other.countsFor(p) {
			others++
		}
	}
	// A host that the record has as out of service may really be back, and goes first all the same.
	if !m.outOfService() && others >= p.run.limit && !m.wasOnRecordFor(p) {
		w.violates(2, "%s is taken out of service beside %d others, in waves of %d", m.name, others, p.run.limit)
	}
	m.takenBy = p
}

// wasOnRecordFor reports whether the host was on record as out of service before p began to work on it.
func (m *machine) wasOnRecordFor(p *process) bool {
	claimed, err := m.world.observer.Claims().Read()
	m.world.must(err)
	record := claimed.Host(roster.Identity{Machine: m.name})
	if record == nil {
		return false
	}
	since := record.Since
	if bucket := m.world.bucket; bucket != nil && bucket.Ahead != 0 {
		since = since.Add(-bucket.Ahead)
	}
	return since.Before(p.loginAt[m])
}

// countsFor reports whether the host, if it is out of service, takes up a place in the waves of p.
func (m *machine) countsFor(p *process) bool {
	other := m.takenBy
	if other == p {
		return true
	}
	if other == nil {
		return false
	}
	if ended := cmp.Or(other.revoked, other.ended); ended.IsZero() || ended.After(p.began) {
		return false // a rollout that ran at the same time has waves of its own
	}
	mine := p.run
	sharesHost := slices.ContainsFunc(other.run.hosts, func(h *machine) bool { return slices.Contains(mine.hosts, h) })
	sameHooks := mine.spec.Rollout.Before != "" && mine.spec.Rollout.Before == other.run.spec.Rollout.Before
	sameGroup := mine.spec.Rollout.Drain && m.membership.removed
	return slices.Contains(mine.hosts, m) || sameHooks && sharesHost && m.drained || sameGroup
}

func (m *machine) start(p *process, stage journal.Stage) *command {
	if m.startsLate(p, stage) {
		return &command{stage: stage, process: p, endsAt: time.Now(), isLate: true}
	}
	m.begin(p, stage)
	takes := m.randomDuration()
	if stage == journal.Work && m.world.slowWork {
		takes *= 15
	}
	c := &command{stage: stage, process: p, endsAt: time.Now().Add(takes)}
	m.active = append(m.active, c)
	return c
}

func (m *machine) startHook(p *process, stage journal.Stage) *command {
	if stage == journal.After && m.rebooting && m.up() && !p.isReplaced() {
		m.world.violates(1, "%s is restored while it goes down", m.name)
	}
	c := m.start(p, stage)
	if c.isLate {
		return c
	}
	if m.fault("failed hooks") {
		c.err = errors.New("exit 1")
	}
	m.drained = m.drained || stage == journal.Before
	m.notServing = false
	return c
}

func (m *machine) startWork(p *process, mark string) *command {
	if earlier := m.work[p.run]; earlier != nil && p.run != nil {
		m.world.events["repeated work"]++
		// --retry-lost is the user's word that work which had not started then may be repeated too.
		wasRetriedAsLost := (earlier.isLate || p.isReplaced()) && m.retriedAsLost[p.run]
		if !earlier.repeatIsWanted && !wasRetriedAsLost {
			m.world.violates(3, "the work on %s is repeated", m.name)
		}
	}
	c := m.start(p, journal.Work)
	c.mark = mark
	c.endsAt = c.endsAt.Add(oneOf(m.world.random, 0, 0, 5*time.Minute))
	if m.fault("failed work") {
		c.err = &sshrun.ExitError{Code: 1}
	}
	if !c.isLate || m.work[p.run] == nil {
		m.work[p.run] = c
	}
	return c
}

func (m *machine) startReboot(p *process) error {
	if m.startsLate(p, journal.Reboot) {
		return nil
	}
	if m.rebooting || m.fault("refused reboots") {
		return &sshrun.ExitError{Code: 1}
	}
	unconfirmed := &sshrun.Error{Status: sshrun.Lost, Err: sshrun.ErrRebootUnconfirmed}
	if m.fault("lost reboot commands") {
		return unconfirmed
	}
	m.begin(p, journal.Reboot)
	m.rebooting = true
	m.rebootedBy = p
	m.downAt = time.Now().Add(m.randomDuration())
	m.upAt = m.downAt.Add(m.randomDuration())
	m.late = m.fault("late reboots")
	if m.late {
		m.upAt = m.downAt.Add(oneOf(m.world.random, 15*time.Minute, never))
	}
	if m.fault("drops") {
		return unconfirmed
	}
	return nil
}
