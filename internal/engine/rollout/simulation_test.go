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

// TestSimulation takes random fleets through random rollouts, with the real turns, waves and journal, on
// a simulated clock. It kills and interrupts them at any step, and resumes them until every host is ok.
func TestSimulation(t *testing.T) {
	seen := map[string]int{}
	for seed := range *rollouts {
		synctest.Test(t, func(t *testing.T) {
			s := newSimulation(t, seed, seen)
			defer s.explainFailure(seed)
			s.run()
		})
	}
	t.Log(seen)
	for _, event := range []string{
		"kills", "torn records", "interrupts", "drops", "failed hooks", "failed work", "failed checks",
		"refused logins", "refused reboots", "hosts that never return", "hosts carried on", "retries", "hosts held back for room",
	} {
		if seen[event] == 0 {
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

	// mu guards the machines, the process and the rest.
	mu        sync.Mutex
	luck      *rand.Rand
	machines  []*machine
	faultRate float64
	seen      map[string]int
}

const runID = "r1"

func newSimulation(t *testing.T, seed uint64, seen map[string]int) *simulation {
	luck := rand.New(rand.NewPCG(seed, 0))
	runs, _ := store.Open(t.TempDir(), store.FleetName{Name: "fleet"}).Runs()
	s := &simulation{t: t, store: runs, luck: luck, seen: seen}
	s.faultRate = []float64{0, 0.02, 0.1}[luck.IntN(3)]
	s.durable = luck.IntN(2) == 0
	s.stages = Stages{RebootTimeout: 10 * time.Minute, OKExit: [][]int{nil, {2}}[luck.IntN(2)]}
	for len(s.stages.Order) == 0 || !s.has(journal.Work) && !s.has(journal.Reboot) {
		all := []journal.Stage{journal.Before, journal.Work, journal.Reboot, journal.Health, journal.After}
		s.stages.Order = slices.DeleteFunc(all, func(journal.Stage) bool { return luck.IntN(4) == 0 })
	}
	zones := make([][]int, 1+luck.IntN(3))
	for i := range 1 + luck.IntN(16) {
		zone := &zones[luck.IntN(len(zones))]
		*zone = append(*zone, i)
		s.machines = append(s.machines, &machine{
			simulation: s, index: i, dice: rand.New(rand.NewPCG(seed, uint64(i+1))), allowed: 1, needsReboot: luck.IntN(4) > 0,
			passed: map[journal.Stage]bool{}, jobs: map[string]*job{}, folders: map[string]bool{},
		})
	}
	s.schedule = waves.Schedule{
		Waves: waves.Plan(zones, luck.IntN(3), luck.IntN(5)), Parallel: 1 + luck.IntN(8), MaxFail: []*int{nil, new(0), new(2)}[luck.IntN(3)],
	}
	for _, w := range s.schedule.Waves {
		for _, host := range w.Hosts {
			s.machines[host].limit = w.Limit
		}
	}
	seen["rollouts"]++
	seen["hosts"] += len(s.machines)
	return s
}

func (s *simulation) has(stage journal.Stage) bool { return slices.Contains(s.stages.Order, stage) }

func (s *simulation) must(err error) {
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *simulation) journalFile() string {
	return strings.TrimSuffix(s.store.Scratch(runID), ".d") + ".jsonl"
}

func (s *simulation) explainFailure(seed uint64) {
	if s.t.Failed() {
		content, _ := os.ReadFile(s.journalFile())
		s.t.Logf("seed %d, stages %v, durable %t, journal:\n%s", seed, s.stages.Order, s.durable, content)
	}
}

func (s *simulation) run() {
	w, err := s.store.Begin(journal.Summary{ID: runID}, journal.Plan{Stages: s.stages.Order, Hosts: make([]journal.Member, len(s.machines)), Waves: s.schedule.Waves})
	s.must(errors.Join(err, w.Close()))
	for range 1 + s.luck.IntN(6) {
		s.resume(Retries{Failed: s.luck.IntN(4) == 0, Lost: s.luck.IntN(4) == 0}, 1+s.luck.IntN(15*len(s.machines)))
		time.Sleep(time.Duration(s.luck.IntN(40)) * time.Second)
	}
	// At last the operator mends every host. One more resume must then finish the job.
	s.faultRate = 0
	time.Sleep(2 * never)
	s.resume(Retries{Failed: true, Lost: true}, -1)
	// That one may have collected a failure that was in progress.
	for i, e := range s.resume(Retries{Failed: true, Lost: true}, -1).Entries {
		if m := s.machines[i]; e.Status() != sshrun.OK || e.OutOfService() || m.out() || len(m.folders) > 0 {
			s.t.Errorf("host %d ends as %+v, with %+v and the folders %v", i, e, e.Result, m.folders)
		}
	}
}

// resume is the life of one process, which is killed or interrupted after so many steps.
// It returns the journal that is left.
func (s *simulation) resume(retry Retries, steps int) *journal.Run {
	w, run, err := s.store.Reopen(runID)
	s.must(err)
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	p := newProcess(s, w, run, steps, cancel)
	turns := make([]HostRun, len(s.machines))
	moves := make([]Action, len(s.machines))
	var out []int
	for i, m := range s.machines {
		turns[i] = HostRun{Stages: s.stages, Host: contact{m, p}, Recorder: p, RunID: runID, Entry: run.Entries[i]}
		moves[i] = ActionFor(run.Entries[i], s.durable, retry)
		if run.Entries[i].OutOfService() { // it kept its place in the waves that followed its own
			out = append(out, i)
			m.limit = slices.MaxFunc(run.Waves, func(a, b waves.Wave) int { return a.Limit - b.Limit }).Limit
		}
		switch moves[i] {
		case Retry:
			turns[i].Retry()
			// The leave comes from the flags and the status alone, so that a wrong move is caught.
			if lost := run.Entries[i].Status() == sshrun.Lost; lost && retry.Lost || !lost && retry.Failed {
				m.allowed = m.starts + 1
			}
			s.seen["retries"]++
		case Continue:
			s.seen["hosts carried on"]++
		}
	}
	schedule := s.schedule
	schedule.Waves = Resume(run, moves)
	schedule.OutOfService = out
	schedule.Work = func(i int) waves.Outcome { return p.end(&turns[i], turns[i].Run(ctx)) }
	schedule.Skip = func(i int, why waves.Reason) { p.end(&turns[i], turns[i].Skip(why)) }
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
		if !slices.ContainsFunc(p.possible[i], func(added journal.Entry) bool { return reflect.DeepEqual(added, e) }) {
			s.t.Errorf("host %d is read as %+v, and was recorded as %+v", i, e, p.possible[i])
		}
		switch status := e.Status(); {
		case status == sshrun.OK && m.unpassed() != "":
			s.t.Errorf("host %d is ok, and has not passed the stage %s", i, m.unpassed())
		case (status == sshrun.Skipped || status == sshrun.Unreachable) && m.began:
			s.t.Errorf("host %d is %s, and something began on it", i, status)
		}
		if m.out() && !e.OutOfService() {
			s.t.Errorf("host %d is out of service, and its entry is %+v", i, e)
		}
	}
}
