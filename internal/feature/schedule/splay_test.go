package schedule

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/feature/job"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
)

func TestSplaySpreadsHostsButNotTheHostsOfARollout(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	for i := range 6 {
		w.Start(fmt.Sprint("h", i))
	}
	w.Write("config.d/jobs.yaml", `schedules:
  cron: {target: '*', cron: '0 * * * *', splay: 10m, command: 'true'}
  every: {target: '*', every: 1h, splay: 10m, command: 'true'}
  waves: {target: '*', cron: '0 * * * *', splay: 10m, batch: 2, command: 'true'}`)
	wantTick(t, w, 0, "")
	listed := map[string]time.Time{}
	view, err := openAt(w, 0).View(t.Context(), "*", true)
	w.Check(err)
	for _, row := range rowsOf(w, view) {
		listed[row.Host+"/"+row.Job+"=ok"] = row.Next
	}
	started := map[string][]time.Time{}
	minutes := map[string]map[int]bool{"cron": {}, "every": {}, "waves": {}}
	for hour := 1; hour <= 2; hour++ {
		for minute := range 12 {
			now := start2030.Add(time.Duration(hour*60+minute) * time.Minute)
			for _, ran := range tick(t, openWhen(w, now.Add(3*time.Second))) {
				started[ran] = append(started[ran], now)
				minutes[strings.TrimSuffix(ran[len("h0/"):], "=ok")][minute] = true
			}
		}
	}
	for ran, first := range listed {
		want := []time.Time{first, first.Add(time.Hour)}
		if !slices.EqualFunc(started[ran], want, time.Time.Equal) || first.Minute() >= 10 {
			t.Errorf("%s was listed for %s, and started at %s", ran, first, started[ran])
		}
	}
	if len(listed) != 18 || len(minutes["cron"]) < 2 || len(minutes["every"]) < 2 || len(minutes["waves"]) != 1 {
		t.Errorf("of %d jobs, the minutes were %v", len(listed), minutes)
	}
}

func TestAShortSplayIsWaitedFor(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	h := w.Select(w.Open(), "a")[0]
	j := &Job{Definition: job.Definition{Name: "j"}, splay: time.Second}
	for j.sleepTime(h) < 700*time.Millisecond {
		j.Name += "j"
	}
	w.Write("config.d/jobs.yaml", "schedules: {"+j.Name+": {target: a, every: 1h, splay: 1s, command: 'true'}}")
	wantTick(t, w, 0, "")
	began := time.Now()
	wantTick(t, w, 1, "a/"+j.Name+"=ok")
	if took := time.Since(began); took < j.sleepTime(h) {
		t.Errorf("it was done after %s, and should have waited %s", took, j.sleepTime(h))
	}
}

func TestAddingSplayRunsNothingTwice(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	w.Start("b")
	w.Write("config.d/jobs.yaml", "schedules: {j: {target: '*', cron: '0 3 * * *', command: 'true'}}")
	wantTick(t, w, 0, "")
	wantTick(t, w, 3, "a/j=ok b/j=ok")
	w.Write("config.d/jobs.yaml", "schedules: {j: {target: '*', cron: '0 3 * * *', splay: 20m, command: 'true'}}")
	var ran []string
	for minute := range 22 {
		ran = append(ran, tick(t, openWhen(w, start2030.Add(27*time.Hour+time.Duration(minute)*time.Minute)))...)
	}
	if len(ran) != 2 {
		t.Errorf("got %v", ran)
	}
}
