package schedule

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/feature/job"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

var start2030 = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func openAt(w *fleettest.World, hours int) *Scheduler {
	return openWhen(w, start2030.Add(time.Duration(hours)*time.Hour))
}

func openWhen(w *fleettest.World, now time.Time) *Scheduler {
	s, err := Open(Options{Fleet: w.Open(), Now: func() time.Time { return now }, Log: w.Log})
	w.Check(err)
	return s
}

// tick runs the jobs that are due, and returns their results in the order in which they came.
func tick(t *testing.T, s *Scheduler) (ran []string) {
	t.Helper()
	_, err := s.Run(t.Context(), Tick{
		BeforeLogin: func(context.Context, []*roster.Host) error { return nil },
		Report: func(j *Job, r fleet.Result) {
			ran = append(ran, fmt.Sprint(r.Host.Name, "/", j.Name, "=", r.Status))
		},
		Unfinished: func(string, string, bool) {},
	})
	if err != nil {
		t.Error(err)
	}
	return ran
}

// wantTick runs the jobs that are due some hours after the start.
func wantTick(t *testing.T, w *fleettest.World, hours int, want string) {
	t.Helper()
	if got := strings.Join(slices.Sorted(slices.Values(tick(t, openAt(w, hours)))), " "); got != want {
		t.Fatalf("after %d hours got %q; want %q", hours, got, want)
	}
}

func TestAJobRunsOnceEachTimeItIsDue(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.StartWith("b", sandbox.Refuse)
	w.Write("config.d/jobs.yaml", "schedules: {job: {target: '*', every: 2h, command: 'true'}}")
	wantTick(t, w, 0, "")
	wantTick(t, w, 1, "")
	if asked := w.TakeQueries(); len(asked) > 0 {
		t.Errorf("with nothing due, the cloud was asked: %v", asked)
	}
	wantTick(t, w, 2, "a/job=ok b/job=unreachable")
	wantTick(t, w, 3, "")
	wantTick(t, w, 100, "a/job=ok b/job=unreachable")
	wantTick(t, w, 100, "")
}

func TestAHostsOwnJobWinsAndFollowsItsID(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Start("b")
	w.Write("config.d/jobs.yaml", "schedules: {job: {target: '*', every: 1h, command: 'true'}}")
	own := &Job{Definition: job.Definition{Name: "job"}, Every: "1h"}
	own.Spec.Work.Command = &spec.Command{Line: "false"}
	w.Check(own.Check())
	_, err := openAt(w, 0).Add(t.Context(), "id1", own)
	w.Check(err)
	wantTick(t, w, 0, "")
	w.Change("a", func(in *providers.Instance) { in.Name = "renamed" })
	w.Change("b", func(in *providers.Instance) { in.Name = "a" })
	wantTick(t, w, 1, "a/job=ok renamed/job=failed")
}

func TestABrokenFileStopsOnlyItsOwnHost(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Start("b")
	w.Write("config.d/jobs.yaml", "schedules: {job: {target: '*', every: 1h, command: 'true'}}")
	w.Write("schedule.d/a/_schedule.yaml", "jobs: [")
	w.Start("c")
	w.Write("schedule.d/c/_schedule.yml", "jobs: {}")
	wantTick(t, w, 0, "")
	wantTick(t, w, 1, "b/job=ok")
	if err := openAt(w, 1).Broken(); err == nil || !strings.Contains(err.Error(), "no job of a runs") {
		t.Error(err)
	}
}

func TestAJobStillRunsAfterTheSystemTimeWasFarAhead(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Write("config.d/jobs.yaml", `schedules:
  minutely: {target: a, every: 1m, command: 'true'}
  nightly: {target: a, cron: '0 5 * * *', command: 'true'}`)
	const year = 365 * 24
	wantTick(t, w, 0, "")
	wantTick(t, w, year, "a/minutely=ok a/nightly=ok")
	wantTick(t, w, 1, "a/minutely=ok")
	wantTick(t, w, 5, "a/minutely=ok a/nightly=ok")

	// Setting the system time back only a little does not run the nightly job twice.
	wantTick(t, w, 4, "a/minutely=ok")
	wantTick(t, w, 5, "")
	wantTick(t, w, 6, "a/minutely=ok")
}

func TestOneTickWithTheSystemTimeBehindStartsNoJobEarly(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Write("config.d/jobs.yaml", "schedules: {nightly: {target: a, cron: '0 5 * * *', command: 'true'}}")
	wantTick(t, w, 0, "")
	wantTick(t, w, -1000, "")
	wantTick(t, w, 1, "")
	wantTick(t, w, 5, "a/nightly=ok")
}

func TestMovingARolloutToAnHourThatHasPassedDoesNotStartIt(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	at := func(hour string) {
		w.Write("config.d/jobs.yaml", "schedules: {j: {target: a, cron: '0 "+hour+" * * *', batch: 1, command: 'true'}}")
	}
	at("3")
	wantTick(t, w, 0, "")
	wantTick(t, w, 3, "a/j=ok")
	at("5")
	wantTick(t, w, 12, "")
	wantTick(t, w, 24+3, "")
	wantTick(t, w, 24+5, "a/j=ok")
}

func TestAHostThatWasStoppedWaitsForTheNextFiring(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Write("config.d/jobs.yaml", "schedules: {j: {target: a, cron: '0 3 * * *', command: 'true'}}")
	wantTick(t, w, 0, "")
	wantTick(t, w, 3, "a/j=ok")
	w.Change("a", func(in *providers.Instance) { in.State = "stopped" })
	wantTick(t, w, 24+3, "")
	w.Change("a", func(in *providers.Instance) { in.State = providers.StateRunning })
	wantTick(t, w, 24+12, "")
	view, err := openAt(w, 24+12).View(t.Context(), "a", true)
	w.Check(err)
	if got := rowsOf(w, view)[0].Next; !got.Equal(start2030.Add((48 + 3) * time.Hour)) {
		t.Errorf("it is listed for %s", got)
	}
}
