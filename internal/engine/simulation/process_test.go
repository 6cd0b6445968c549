package simulation

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// A process is one roster command. As a backend.Backend, it is that command's view of the state.
type process struct {
	*memoryBackend
	world     *world
	name      string
	fleet     *fleet.Fleet
	ctx       context.Context
	interrupt context.CancelFunc
	// dying is closed at the step at which the process is killed, and gone once the system has cleaned up after it.
	dying, gone chan struct{}

	// stepsLeft is the number of steps until the process is killed, is interrupted, or its laptop goes to sleep.
	stepsLeft    int
	dead         bool
	asleepUntil  time.Time
	began, ended time.Time

	// run is the rollout that it works on, if any, and retry holds its flags.
	run   *run
	retry fleet.Retries
	// checksHealth is set if its run has a health check.
	checksHealth bool
	// loginAt holds the time at which its turn came for each machine.
	loginAt     map[*machine]time.Time
	journalPath string
	// safeSize is the size of the journal at the latest action on a host. A crash can lose only what came later.
	safeSize int64

	// The rest is for a bucket. runner is the key of its latest runner, and runID is the id of its journal.
	site, runner, runID string
	// revoked is when another process took that runner for dead, and fenced is set once its journal takes no more entries.
	revoked     time.Time
	fenced      bool
	startedLate map[*machine]bool
}

// start starts a process. If mortal is set, something may happen to it. The caller must hold w.mu.
func (w *world) start(mortal bool, act func(*process)) *process {
	p := &process{memoryBackend: w.backend, world: w, name: fmt.Sprint("p", len(w.log)), began: time.Now()}
	p.loginAt = map[*machine]time.Time{}
	p.dying = make(chan struct{})
	p.gone = make(chan struct{})
	p.ctx, p.interrupt = context.WithCancel(w.t.Context())
	if mortal {
		p.stepsLeft = 1 + w.random.IntN(30*len(w.machines))
	}
	if w.bucket != nil {
		p.site = oneOf(w.random, "laptop", "ci", "cron")
		p.stepsLeft *= 2 // each stage takes more writes
	}
	w.note("%s starts %s", p.name, p.site)
	w.processes = append(w.processes, p)
	p.fleet = w.open(p.site, p, p.intercept)
	p.fleet.Simulate(fleet.Simulation{NewHost: p.newClient, Drainer: drainer{p}, DiskError: p.diskError})
	w.running.Go(func() {
		act(p)
		if p.isDead() {
			<-p.gone
			return
		}
		p.fleet.Close()
		w.locked(func() { p.ended = time.Now() })
	})
	return p
}

func (p *process) isDead() bool {
	select {
	case <-p.dying:
		return true
	default:
		return false
	}
}

// step takes a moment, and reports whether the process is still alive.
func (p *process) step() bool {
	w := p.world
	var wake time.Time
	w.locked(func() {
		w.checkListed()
		p.stepsLeft--
		if p.stepsLeft == 0 {
			p.suffer()
		}
		wake = time.Now().Add(time.Duration(1+w.random.IntN(50_000)) * time.Microsecond)
		if p.asleepUntil.After(wake) {
			wake = p.asleepUntil
		}
	})
	select {
	case <-time.After(time.Until(wake)):
	case <-p.dying:
	}
	return !p.isDead()
}

func (p *process) suffer() {
	w := p.world
	switch n := w.random.IntN(10); {
	case n < 6:
		p.kill()
	case n < 8:
		w.events["interrupts"]++
		w.note("%s is interrupted", p.name)
		p.interrupt()
	default:
		p.sleep()
	}
}

func (p *process) kill() {
	w := p.world
	w.events["kills"]++
	w.note("%s is killed", p.name)
	p.dead = true
	close(p.dying)
	w.killed <- p
}

func (p *process) sleep() {
	w := p.world
	w.events["sleeps"]++
	w.note("%s sleeps", p.name)
	p.asleepUntil = time.Now().Add(time.Hour)
}

// die leaves the state as a killed process would. A closed terminal or a dead battery takes its hooks with it,
// and a dead battery also cuts its journal at any byte that was not synced.
func (p *process) die() {
	w := p.world
	defer close(p.gone)
	w.locked(func() {
		hooksDie := w.random.IntN(2) == 0
		for _, m := range w.machines {
			m.processDied(p, hooksDie)
		}
	})
	p.fleet.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.checkListed()
	w.note("%s is gone", p.name)
	p.ended = time.Now()
	if size := p.journalSize(); p.safeSize > 0 && size > p.safeSize && w.random.IntN(2) == 0 {
		w.events["torn journals"]++
		w.must(os.Truncate(p.journalPath, p.safeSize+w.random.Int64N(size-p.safeSize)))
	}
}

func (p *process) journalSize() int64 {
	info, err := os.Stat(p.journalPath)
	if err != nil {
		return 0
	}
	return info.Size()
}

func (p *process) count(event string) { p.world.locked(func() { p.world.events[event]++ }) }

func (p *process) selectHosts(machines ...*machine) []*roster.Host {
	var names []string
	for _, m := range machines {
		names = append(names, m.name)
	}
	hosts, _ := p.fleet.Select(p.ctx, strings.Join(names, ",")) // it fails only after an interrupt
	return hosts
}

func (p *process) rollOut(r *run) {
	p.run = r
	p.execute(p.selectHosts(r.hosts...), r.spec, nil)
}

func (p *process) resume(r *run, retry fleet.Retries, takeOver bool) {
	plan := p.fleet.Resume
	if takeOver {
		p.count("takeovers")
		plan = p.fleet.TakeOver
	}
	resumption, err := plan(p.ctx, r.id, retry)
	if err != nil || len(resumption.Hosts) == 0 {
		return
	}
	p.count("resumes")
	p.run = r
	p.retry = retry
	p.execute(resumption.Hosts, r.spec, resumption)
}

func (p *process) stop(r *run) {
	if p.fleet.Claims().Stop(r.id) == nil {
		p.count("stops")
	}
}

func (p *process) release(force bool) {
	outages, _ := p.fleet.Outages(p.ctx, "@drained") // it fails only after an interrupt
	for _, outage := range outages {
		if force {
			p.forceRelease(outage)
			continue
		}
		s, err := outage.ReleaseSpec()
		p.world.must(err)
		p.count("releases")
		p.execute(outage.Hosts, s, nil)
	}
}

// forceRelease stands for an operator who puts the hosts back by hand, and so takes the responsibility for them.
func (p *process) forceRelease(outage fleet.Outage) {
	w := p.world
	w.mu.Lock()
	defer w.mu.Unlock()
	// This takes no time, so that no other process acts between the two halves.
	claimed, err := w.observer.Claims().Read()
	if err != nil || w.observer.Claims().Forget(outage.Identities(), "") != nil {
		return
	}
	w.events["forced releases"]++
	for _, h := range outage.Hosts {
		w.note("%s forces %s", p.name, h.Name)
		w.machine(h).restoreByHand()
	}
	w.undoByHand(claimed, outage.Identities())
}

func (p *process) runJob(m *machine) {
	hosts := p.selectHosts(m)
	lock, err := p.fleet.Claims().Lock(p.ctx, claims.Run{Summary: journal.Summary{ID: p.name}, Shared: true}, nil)
	if err != nil {
		return
	}
	prepared := &fleet.Prepared{Spec: new(spec.Spec), Work: fleet.Command("backup")}
	prepared.Needs = fleet.Needs{JobLock: lock, Job: func(int) (name, mark string) { return "backup", "" }}
	for _, err := range p.fleet.Execute(p.ctx, hosts, prepared, fleet.Execution{}) {
		if err == nil {
			p.count("plain jobs")
		}
	}
	_ = lock.Close() // it fails if the process is killed
}

func (p *process) execute(hosts []*roster.Host, s *spec.Spec, resumption *fleet.Resumption) {
	w := p.world
	prepared, err := p.fleet.Prepare(s, spec.Input{})
	w.must(err)
	runs, _ := p.fleet.Store().Runs()
	recorded := func(id string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.note("%s has run %s on %s: %+v, durable %t, %+v", p.name, id, roster.Names(hosts), s.Rollout.Texts(),
			s.Work.Command.Durable, p.retry)
		p.runID = id
		p.checksHealth = s.Rollout.Health != ""
		p.journalPath = filepath.Join(runs.Dir, id+".jsonl")
		p.safeSize = p.journalSize()
		if p.run != nil && resumption == nil {
			p.run.id = id
			w.runs = append(w.runs, p.run)
		}
	}
	execution := fleet.Execution{Resume: resumption, Watch: fleet.Watch{Recorded: recorded}}
	execution.EndedHooks = p.endedHooks(hosts, resumption)
	for result, err := range p.fleet.Execute(p.ctx, hosts, prepared, execution) {
		w.locked(func() { p.check(result, err) })
	}
}

// check compares a result with what really happened.
func (p *process) check(result fleet.Result, err error) {
	w := p.world
	if errors.Is(err, fleet.ErrLocked) {
		w.events["locked out"]++
	}
	if err != nil || p.dead {
		return
	}
	m := w.machine(result.Host)
	w.note("%s: %s is %s %v", p.name, m.name, result.Status, result.Err)
	if errors.Is(result.Err, cause.ErrTooManyOutOfService) {
		w.events["hosts skipped for the wave limit"]++
	}
	if errors.Is(result.Err, cause.ErrDrained) {
		w.events["hosts drained by other hooks"]++
	}
	if errors.Is(result.Err, cause.ErrDrainRefused) {
		w.events["refused drains"]++
	}
	if errors.Is(result.Err, cause.ErrCutOff) {
		w.events["hosts cut off"]++
	}
	if errors.Is(result.Err, cause.ErrHookElsewhere) {
		w.events["hosts skipped for a hook elsewhere"]++
	}
	if !p.revoked.IsZero() { // its successor may have done anything since
		return
	}
	work := m.work[p.run]
	switch result.Status {
	case sshrun.OK:
		if p.run != nil && (work == nil || !work.passed()) {
			w.t.Errorf("%s is ok, and its work has not passed", m.name)
		}
	case sshrun.Timeout:
		if result.Stage == "reboot" && m.rebootedBy == p && m.up() && !m.late {
			w.violates(5, "the reboot of %s timed out, and it is back", m.name)
		}
	case sshrun.Skipped, sshrun.Unreachable:
		if p.run != nil && work != nil && p.retry == (fleet.Retries{}) && !work.repeatIsWanted {
			w.t.Errorf("%s is %s, and its work has started", m.name, result.Status)
		}
	}
}
