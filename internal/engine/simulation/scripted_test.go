package simulation

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/internal/engine/spec"
)

// This file holds scenarios that depend on the order of goroutines, so that no seed reaches them every time.

// A release makes one run for each outage. A takeover ends only the run that has stalled.
func TestAReleaseThatIsTakenOverContinuesWithTheNextOutage(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const seed = 398 // gives several machines, and no load balancer
		w := newWorld(t, t.TempDir(), seed, true, map[string]int{})
		defer w.end(seed)
		w.faultRate = 0
		drained := w.machines[:2]
		for _, m := range drained {
			w.leaveDrained(m)
		}

		var release *process
		w.locked(func() { release = w.start(false, func(p *process) { p.release(false) }) })
		w.when(func() bool { return release.runID != "" }, release.sleep)
		time.Sleep(10 * time.Minute)
		w.finish(func(p *process) { p.runJob(w.machines[2]) })

		if n := w.events["live processes taken over"]; n != 1 {
			t.Fatalf("%d processes were taken over, want 1", n)
		}
		status, err := w.observer.Status()
		w.must(err)
		stillOut := slices.DeleteFunc(slices.Clone(drained), func(m *machine) bool { return !m.outOfService() })
		if len(stillOut) != 1 || len(status.Hosts) != 1 {
			t.Errorf("%d hosts are out of service and %d are on record, want 1 of each", len(stillOut), len(status.Hosts))
		}
	})
}

// leaveDrained starts a rollout on one machine, kills it during the work, and waits until it counts as dead.
func (w *world) leaveDrained(m *machine) {
	r := &run{spec: &spec.Spec{Target: "*"}, hosts: []*machine{m}, limit: 1}
	r.spec.Work.Command = &spec.Command{Line: "work"}
	r.spec.Rollout.Before = "drain " + m.name
	r.spec.Rollout.After = "restore " + m.name
	r.spec.Rollout.Health = "health"
	var rollout *process
	w.locked(func() { rollout = w.start(false, func(p *process) { p.rollOut(r) }) })
	w.when(func() bool { return m.work[r] != nil }, rollout.kill)
	w.awaitProcesses()
	time.Sleep(time.Hour)
}

// when waits until a condition holds, and then acts. It holds w.mu for both.
func (w *world) when(holds func() bool, act func()) {
	deadline := time.Now().Add(time.Hour)
	for acted := false; !acted; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatal("the scenario did not reach its next step")
		}
		w.locked(func() {
			if acted = holds(); acted {
				act()
			}
		})
	}
}
