package claims

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func machine(name string) journal.Member {
	return journal.Member{Identity: roster.Identity{Machine: name}, Name: name}
}

// newProcess returns the table as one more process sees it.
func newProcess(dir string) *Table { return Open(store.Open(dir, store.FleetName{Name: "fleet"})) }

func lock(t *testing.T, table *Table, run Run, hosts ...string) (*Lock, error) {
	var list []Locked
	for _, name := range hosts {
		list = append(list, Locked{Member: machine(name)})
	}
	l, err := table.Lock(t.Context(), run, list)
	if err == nil {
		t.Cleanup(func() { _ = l.Close() })
	}
	return l, err
}

func named(id string) Run { return Run{Summary: journal.Summary{ID: id}} }

func TestOnlyOneOfManyProcessesGetsAHost(t *testing.T) {
	dir := t.TempDir()
	var winners atomic.Int32
	var processes sync.WaitGroup
	for i := range 8 {
		processes.Go(func() {
			switch _, err := lock(t, newProcess(dir), named(fmt.Sprint("r", i)), fmt.Sprint("own", i), "shared"); {
			case err == nil:
				winners.Add(1)
			case !strings.HasPrefix(err.Error(), "shared is locked by run r"):
				t.Error(err)
			}
		})
	}
	processes.Wait()
	if winners.Load() != 1 {
		t.Errorf("%d processes got the lock", winners.Load())
	}
}

func TestAJobAndARolloutWaitForEachOtherOnOneHost(t *testing.T) {
	table := newProcess(t.TempDir())
	rollout, err := lock(t, table, named("r1"), "a", "b")
	must(t, err)
	tick := named("t1")
	tick.Shared = true
	jobs, err := lock(t, table, tick, "a", "b")
	must(t, err)

	must(t, errors.Join(rollout.BeginWork(t.Context(), Host{Member: machine("a")}, true), jobs.BeginJob(t.Context(), backup("b"))))
	for _, err := range []error{jobs.BeginJob(t.Context(), backup("a")), rollout.BeginWork(t.Context(), Host{Member: machine("b")}, true)} {
		if !errors.Is(err, cause.ErrBusy) {
			t.Errorf("got %v", err)
		}
	}
	rollout.EndWork(machine("a").Identity, Outage{Drained: true})
	jobs.EndJob(backup("b"), false)
	must(t, errors.Join(jobs.BeginJob(t.Context(), backup("a")), rollout.BeginWork(t.Context(), Host{Member: machine("b")}, true)))
}

func backup(host string) Job { return Job{Member: machine(host), Job: "backup", Mark: "mark"} }

func TestALostJobHoldsUpARolloutUntilItIsSeenToHaveEnded(t *testing.T) {
	table := newProcess(t.TempDir())
	tick := named("t1")
	tick.Shared = true
	jobs, err := lock(t, table, tick, "a")
	must(t, err)
	must(t, jobs.BeginJob(t.Context(), backup("a")))
	jobs.EndJob(backup("a"), true)
	must(t, jobs.Close())

	rollout, err := lock(t, table, named("r1"), "a")
	must(t, err)
	lost := rollout.LostJobs(machine("a").Identity)
	if err := rollout.BeginWork(t.Context(), Host{Member: machine("a")}, true); !errors.Is(err, cause.ErrBusy) || len(lost) != 1 {
		t.Fatalf("got %v and %v", err, lost)
	}
	rollout.ForgetJob(lost[0])
	must(t, rollout.BeginWork(t.Context(), Host{Member: machine("a")}, true))
}

func TestAKilledRunLosesItsLockAndKeepsItsOutages(t *testing.T) {
	dir := t.TempDir()
	killed := newProcess(dir)
	run := named("r1")
	run.Job = "patch"
	run.RunsKey = killed.store.RunsKey()
	l, err := lock(t, killed, run, "rebooting", "finished", "waiting")
	must(t, err)
	runs, _ := killed.store.Runs()
	w, err := runs.Begin(t.Context(), journal.Summary{ID: "r1", Actor: "alice"}, journal.Plan{
		Hosts:  make([]journal.Member, 3),
		Waves:  waves.Plan(waves.InOrder(3), 0, 0),
		Stages: []journal.Stage{journal.Reboot},
	}, journal.Options{})
	must(t, err)
	must(t, errors.Join(l.BeginWork(t.Context(), Host{Member: machine("rebooting")}, true),
		l.BeginWork(t.Context(), Host{Member: machine("finished"), Index: 1}, true)))
	w.Add(journal.Entry{Host: 0, Lock: l.ID, Stage: journal.Reboot, Boot: "old"})
	w.Add(journal.Entry{Host: 1, Lock: l.ID, Stage: journal.Reboot, Passed: true})
	must(t, w.Close())
	must(t, os.RemoveAll(dir+"/claims/runners"))

	next := newProcess(dir)
	second, err := lock(t, next, named("r2"), "waiting")
	must(t, err)
	if hosts := second.Before.Hosts; len(hosts) != 1 || hosts[0].Name != "rebooting" || !hosts[0].Down ||
		hosts[0].Boot != "old" {
		t.Errorf("got %+v", hosts)
	}
	if err := l.BeginWork(t.Context(), Host{Member: machine("waiting")}, true); !errors.Is(err, cause.ErrCutOff) {
		t.Errorf("the killed run got %v", err)
	}
	for _, want := range []int{1, 0} {
		if got, err := next.TakeKilled(); len(got) != want || err != nil {
			t.Errorf("got %+v and the error %v, want %d runs", got, err, want)
		}
	}
}

func TestADamagedRecordIsAnErrorAndNotAnEmptyOne(t *testing.T) {
	for _, content := range []string{
		``, `{"version":1,"runs":{"r1":null}}`, `{"version":1,"hosts":[{"run":"r1"}]}`,
		`{"version":1,"hosts":[null]}`, `{"version":2}`,
	} {
		dir := t.TempDir()
		must(t, os.Mkdir(dir+"/claims", 0o700))
		must(t, os.WriteFile(dir+"/claims/claims.json", []byte(content), 0o600))
		if _, err := lock(t, newProcess(dir), named("r2"), "a"); err == nil {
			t.Errorf("%q is accepted", content)
		}
	}
}

func TestAHostThatAnEarlierReleasesJobLeftDrainedIsMigrated(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/schedule/fleet/results", 0o700))
	const result = `{"version":2,"host":{"machine":"nas"},"job":"patch","run":"pruned00","status":"failed","drained":true}`
	must(t, os.WriteFile(dir+"/schedule/fleet/results/nas.json", []byte(result), 0o600))
	table := newProcess(dir)
	d, err := table.Read()
	must(t, err)
	h := d.Host(machine("nas").Identity)
	if h == nil || !h.Drained || !h.PartlyDrained || !d.Runs[h.Run].HasHooksOf(&spec.Spec{Work: spec.Work{Job: "patch"}}) {
		t.Fatalf("got %+v", h)
	}
	must(t, table.Forget([]roster.Identity{h.Identity}, ""))
	if d, err = table.Read(); err != nil || len(d.Hosts) > 0 {
		t.Errorf("after a release, got %+v, %v", d, err)
	}
}

func TestAnOutageRemembersTheRunsThatWereResponsibleForIt(t *testing.T) {
	table := newProcess(t.TempDir())
	for i := range 15 {
		l, err := lock(t, table, named(fmt.Sprint(i)), "a")
		must(t, err)
		must(t, l.BeginWork(t.Context(), Host{Member: machine("a")}, true))
		l.EndWork(machine("a").Identity, Outage{Drained: true})
		must(t, l.Close())
	}
	d, err := table.Read()
	must(t, err)
	const want = "0 5 6 7 8 9 10 11 12 13 14"
	if got := strings.Join(d.Hosts[0].Runs(), " "); got != want || len(d.Runs) != 11 {
		t.Errorf("got %s of %d runs, want %s", got, len(d.Runs), want)
	}
}
