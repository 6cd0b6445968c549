package rollout

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

var rollouts = flag.Uint64("rollouts", 300, "how many seeds the simulation tries")

// TestSimulation takes random fleets through random rollouts, with the real HostRun, waves and journal, on
// a simulated clock. It kills and interrupts them at any step, and resumes them until every host is ok.
func TestSimulation(t *testing.T) {
	events := map[string]int{}
	for seed := range *rollouts {
		synctest.Test(t, func(t *testing.T) {
			s := newSimulation(t, seed, events)
			defer s.logJournalOnFailure(seed)
			s.run()
		})
	}
	t.Log(events)
	for _, event := range []string{
		"kills", "torn records", "interrupts", "drops", "failed hooks", "failed work", "failed checks",
		"refused logins", "refused reboots", "hosts that never return", "continued hosts", "retries",
		"hosts skipped for the wave limit",
	} {
		if events[event] == 0 {
			t.Errorf("there were no %s", event)
		}
	}
}

// A simulation is one rollout, and the fleet that it changes.
type simulation struct {
	t     *testing.T
	store journal.Runs

	stages   Stages
	durable  bool
	schedule waves.Schedule

	// mu guards the fields below, and the current process.
	mu        sync.Mutex
	random    *rand.Rand
	machines  []*machine
	faultRate float64
	// events counts what has happened, to show that the test reaches every case.
	events map[string]int
}

const runID = "r1"

func newSimulation(t *testing.T, seed uint64, events map[string]int) *simulation {
	random := rand.New(rand.NewPCG(seed, 0))
	runs, _ := store.Open(t.TempDir(), store.FleetName{Name: "fleet"}).Runs()
	s := &simulation{t: t, store: runs, random: random, events: events}
	s.faultRate = oneOf(random, 0, 0.02, 0.1)
	s.durable = oneOf(random, true, false)
	s.stages = Stages{RebootTimeout: 10 * time.Minute, OKExit: oneOf(random, nil, []int{2})}
	for !s.has(journal.Work) && !s.has(journal.Reboot) {
		all := []journal.Stage{journal.Before, journal.Work, journal.Reboot, journal.Health, journal.After}
		s.stages.Order = slices.DeleteFunc(all, func(journal.Stage) bool { return random.IntN(4) == 0 })
	}
	zones := make([][]int, 1+random.IntN(3))
	for i := range 1 + random.IntN(16) {
		zone := random.IntN(len(zones))
		zones[zone] = append(zones[zone], i)
		s.machines = append(s.machines, &machine{
			sim:           s,
			index:         i,
			random:        rand.New(rand.NewPCG(seed, uint64(i+1))),
			allowedStarts: 1,
			needsReboot:   random.IntN(4) > 0,
			passed:        map[journal.Stage]bool{},
			commands:      map[string]*command{},
			folders:       map[string]bool{},
		})
	}
	s.schedule = waves.Schedule{
		Waves:    waves.Plan(zones, random.IntN(3), random.IntN(5)),
		Parallel: 1 + random.IntN(8),
		MaxFail:  oneOf(random, nil, new(0), new(2)),
	}
	for _, w := range s.schedule.Waves {
		for _, host := range w.Hosts {
			s.machines[host].limit = w.Limit
		}
	}
	events["rollouts"]++
	events["hosts"] += len(s.machines)
	return s
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (s *simulation) has(stage journal.Stage) bool { return slices.Contains(s.stages.Order, stage) }

func (s *simulation) must(err error) {
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *simulation) journalFile() string {
	return strings.TrimSuffix(s.store.Scratch(runID), ".d") + ".jsonl"
}

func (s *simulation) logJournalOnFailure(seed uint64) {
	if s.t.Failed() {
		content, _ := os.ReadFile(s.journalFile())
		s.t.Logf("seed %d, stages %v, durable %t, journal:\n%s", seed, s.stages.Order, s.durable, content)
	}
}

func (s *simulation) run() {
	w, err := s.store.Begin(journal.Summary{ID: runID}, journal.Plan{
		Stages: s.stages.Order,
		Hosts:  make([]journal.Member, len(s.machines)),
		Waves:  s.schedule.Waves,
	})
	s.must(errors.Join(err, w.Close()))
	for range 1 + s.random.IntN(6) {
		retry := Retries{Failed: s.random.IntN(4) == 0, Lost: s.random.IntN(4) == 0}
		steps := 1 + s.random.IntN(15*len(s.machines))
		s.resume(retry, steps)
		time.Sleep(time.Duration(s.random.IntN(40)) * time.Second)
	}
	// Finally the operator fixes every host, and resuming must finish the rollout. It may take two resumes,
	// because the first can pick up a command that was still running, and that then fails.
	const unlimitedSteps = -1
	retryAll := Retries{Failed: true, Lost: true}
	s.faultRate = 0
	time.Sleep(2 * never)
	s.resume(retryAll, unlimitedSteps)
	for i, e := range s.resume(retryAll, unlimitedSteps).Entries {
		m := s.machines[i]
		if e.Status() != sshrun.OK || e.OutOfService() || m.outOfService() || len(m.folders) > 0 {
			s.t.Errorf("host %d ends as %+v, with %+v and the folders %v", i, e, e.Result, m.folders)
		}
	}
}

// resume simulates one roster process, which is killed or interrupted after the given number of steps.
// It returns the journal that the process leaves behind.
func (s *simulation) resume(retry Retries, steps int) *journal.Run {
	w, run, err := s.store.Reopen(runID)
	s.must(err)
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	p := newProcess(s, w, run, steps, cancel)
	hostRuns := make([]HostRun, len(s.machines))
	actions := make([]Action, len(s.machines))
	var outOfService []int
	for i, m := range s.machines {
		entry := run.Entries[i]
		hostRuns[i] = HostRun{Stages: s.stages, Host: client{sim: s, machine: m, process: p}, Recorder: p, RunID: runID}
		hostRuns[i].Restore(entry)
		actions[i] = ActionFor(entry, s.durable, retry)
		if entry.OutOfService() {
			outOfService = append(outOfService, i)
			// The host stayed out of service during later waves, whose limits may be higher than its own.
			m.limit = slices.MaxFunc(run.Waves, func(a, b waves.Wave) int { return a.Limit - b.Limit }).Limit
		}
		switch actions[i] {
		case Retry:
			hostRuns[i].Retry()
			// Allow another start based only on the flags and the status, so that a wrong action fails the test.
			lost := entry.Status() == sshrun.Lost
			if (lost && retry.Lost) || (!lost && retry.Failed) {
				m.allowedStarts = m.starts + 1
			}
			s.events["retries"]++
		case Continue:
			s.events["continued hosts"]++
		}
	}
	schedule := s.schedule
	schedule.Waves = RemainingWaves(run, actions)
	schedule.OutOfService = outOfService
	schedule.Work = func(i int) waves.Outcome { return p.end(&hostRuns[i], hostRuns[i].Run(ctx)) }
	schedule.Skip = func(i int, reason waves.Reason) { p.end(&hostRuns[i], hostRuns[i].Skip(reason)) }
	schedule.Done = func(int) {}
	schedule.Run(ctx)
	p.exit()
	run, err = s.store.Read(runID)
	s.must(err)
	s.checkJournal(run, p)
	return run
}

func (s *simulation) checkJournal(run *journal.Run, p *process) {
	for i, e := range run.Entries {
		m := s.machines[i]
		matches := func(added journal.Entry) bool { return reflect.DeepEqual(added, e) }
		if !slices.ContainsFunc(p.possible[i], matches) {
			s.t.Errorf("host %d is read as %+v, and was recorded as %+v", i, e, p.possible[i])
		}
		switch status := e.Status(); {
		case status == sshrun.OK && m.firstUnpassedStage() != "":
			s.t.Errorf("host %d is ok, and has not passed the stage %s", i, m.firstUnpassedStage())
		case (status == sshrun.Skipped || status == sshrun.Unreachable) && m.changed:
			s.t.Errorf("host %d is %s, and something began on it", i, status)
		}
		if m.outOfService() && !e.OutOfService() {
			s.t.Errorf("host %d is out of service, and its entry is %+v", i, e)
		}
	}
}
