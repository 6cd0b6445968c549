package fleet_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/roster/fleet"
)

func TestAProgramCanResumeItsOwnRun(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	hosts := []string{w.Start("a").Dir, w.Start("b").Dir, w.Start("c").Dir}
	w.Check(os.WriteFile(hosts[0]+"/sick", nil, 0o600))
	f := w.Open()
	work := fleet.Command("echo ran >> log; ! test -e sick")
	rollout := fleet.Rollout{Batch: 1, Record: &fleet.Record{}}
	results := w.Run(f, "*", work, rollout)
	if fleettest.Statuses(results) != "a=failed b=skipped c=skipped" || results[0].Resumable || !results[1].Resumable {
		t.Fatalf("got %+v", results)
	}

	resumption, err := f.Resume(t.Context(), "last", fleet.Retries{})
	w.Check(err)
	if want := []fleet.SkippedHost{{Name: "a", Status: "failed"}}; !slices.Equal(resumption.Skipped, want) {
		t.Errorf("got %+v", resumption.Skipped)
	}
	rollout.Resume = resumption
	other := rollout
	other.After = "true"
	for _, err := range f.Run(t.Context(), resumption.Hosts, work, other) {
		if !strings.Contains(fmt.Sprint(err), "different stages") {
			t.Errorf("got %v", err)
		}
	}
	for result, err := range f.Run(t.Context(), resumption.Hosts, work, rollout) {
		w.Check(cmp.Or(err, result.Err))
	}
	// The same resumption is now out of date, and would start the work a second time.
	for _, err := range f.Run(t.Context(), resumption.Hosts, work, rollout) {
		if !strings.Contains(fmt.Sprint(err), "resumed by someone else") {
			t.Errorf("got %v", err)
		}
	}
	for _, dir := range hosts {
		if log, _ := os.ReadFile(dir + "/log"); string(log) != "ran\n" {
			t.Errorf("got %q", log)
		}
	}
}

func TestTheJournalKnowsFromTheStartWhichHostsAreDrained(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Start("b")
	var known []journal.Entry
	execution := fleet.Execution{Watch: fleet.Watch{Recorded: func(id string) {
		runs, _ := w.Store().Runs()
		run, err := runs.Read(id)
		w.Check(err)
		known = run.Entries
	}}}
	w.Execute(w.Open(), drainingRun("true", 1, fleet.Needs{Drained: []int{1}}), execution)
	if known[0].OutOfService() || !known[1].OutOfService() {
		t.Errorf("got %+v", known)
	}
}

func TestAHostThatWasLeftDownIsStillDownWhenTheRunIsResumed(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.StartWith("b", sandbox.Refuse)
	f := w.Open()
	results := w.Execute(f, drainingRun("true", 1, fleet.Needs{Down: []int{1}}), fleet.Execution{})
	if fleettest.Statuses(results) != "a=skipped b=unreachable" || !results[1].Down {
		t.Fatalf("got %+v", results)
	}

	resumption, err := f.Resume(t.Context(), "last", fleet.Retries{})
	w.Check(err)
	p := drainingRun("true", 1, fleet.Needs{})
	for result, err := range f.Execute(t.Context(), resumption.Hosts, p, fleet.Execution{Resume: resumption}) {
		w.Check(err)
		results[result.Index] = result
	}
	if fleettest.Statuses(results) != "a=skipped b=unreachable" || !results[1].Down {
		t.Errorf("after resuming, got %+v", results)
	}
}
