package fleet_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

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
