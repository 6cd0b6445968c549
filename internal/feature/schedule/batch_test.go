package schedule

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
)

func TestAHostLeftDrainedGoesFirstNextTime(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	broken := filepath.Join(w.Start("b").Dir, "broken")
	w.Start("c")
	w.Check(os.WriteFile(broken, nil, 0o600))
	w.Write("config.d/jobs.yaml", `schedules:
  j: {target: '*', every: 2h, batch: 1, before: 'true', after: 'true', command: 'test ! -e broken'}`)
	inOrder := func(hours int, want string) {
		t.Helper()
		if got := strings.Join(tick(t, openAt(w, hours)), " "); got != want {
			t.Fatalf("after %d hours got %q; want %q", hours, got, want)
		}
	}
	inOrder(0, "")
	inOrder(2, "a/j=ok b/j=failed c/j=skipped")
	inOrder(3, "") // a rollout that has stopped does not resume by itself
	inOrder(4, "b/j=failed a/j=skipped c/j=skipped")
	w.Check(os.Remove(broken))
	inOrder(6, "b/j=ok a/j=ok c/j=ok")
	inOrder(8, "a/j=ok b/j=ok c/j=ok")
}

func TestARolloutNeverOverlapsItself(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	w.Start("a")
	home := w.Start("b").Dir
	w.Check(os.WriteFile(filepath.Join(home, "hold"), nil, 0o600))
	w.Write("config.d/jobs.yaml", `schedules:
  j: {target: '*', every: 1h, batch: 1, command: 'touch began; while [ -e hold ]; do sleep 0.01; done'}
  plain: {target: a, every: 2h, command: 'true'}`)
	wantTick(t, w, 0, "")
	first := make(chan []string, 1)
	slow := openAt(w, 1)
	go func() { first <- tick(t, slow) }()
	hasBegun := func() bool {
		_, err := os.Stat(filepath.Join(home, "began"))
		return err == nil
	}
	for !hasBegun() && len(first) == 0 {
		time.Sleep(time.Millisecond)
	}
	wantTick(t, w, 2, "a/plain=ok") // j does not start on a, although it has finished there and is due again
	w.Check(os.Remove(filepath.Join(home, "hold")))
	if got := strings.Join(<-first, " "); got != "a/j=ok b/j=ok" {
		t.Errorf("got %s", got)
	}
	wantTick(t, w, 2, "a/j=ok b/j=ok")
}

func TestHostsWithTheSameJobOfTheirOwnAreOneRollout(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	for name, command := range map[string]string{"a": "'false'", "b": "'false'", "c": "'true'"} {
		w.Start(name)
		w.Write("schedule.d/"+name+"/_schedule.yaml", "jobs: {j: {every: 1h, canary: 1, command: "+command+"}}")
	}
	wantTick(t, w, 0, "")
	wantTick(t, w, 1, "a/j=failed b/j=skipped c/j=ok")
}

func TestADrainedHostCountsInEveryRolloutOfItsJob(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	for name, keys := range map[string]string{"a": "every: 1h", "b": "every: 1h, timeout: 5m", "c": "every: 90m"} {
		w.Start(name)
		const failsWhileDrained = "batch: 1, before: 'true', after: 'true', command: 'false'"
		w.Write("schedule.d/"+name+"/_schedule.yaml", "jobs: {j: {"+keys+", "+failsWhileDrained+"}}")
	}
	wantTick(t, w, 0, "")
	wantTick(t, w, 1, "a/j=failed b/j=skipped") // b's job differs
	if got := tick(t, openWhen(w, start2030.Add(90*time.Minute))); strings.Join(got, " ") != "c/j=skipped" {
		t.Errorf("got %s", got)
	}
}

func TestNoHostIsRebootedWhileOneIsStillDown(t *testing.T) {
	t.Parallel()
	w := fleettest.New(t)
	a := w.Start("a")
	b := w.Start("b")
	b.Downtime = time.Hour
	w.Write("config.d/jobs.yaml", `schedules:
  j: {target: '*', every: 1h, batch: 1, max_fail: 1, reboot: true, reboot_timeout: 3s}`)
	wantTick(t, w, 0, "")
	wantTick(t, w, 1, "a/j=ok b/j=timeout")
	wantTick(t, w, 2, "a/j=skipped b/j=unreachable")
	if n := a.Reboots.Load(); n != 1 {
		t.Errorf("a was rebooted %d times", n)
	}
}

func TestJobsThatDifferInAnyKeyButTimingGetSeparateBatches(t *testing.T) {
	// These say when and where a job runs, or need more than a word.
	const others = "cron every timezone splay start_within target limit require_all job apply vars put patch script env reboot"
	values := map[string]string{
		"sudo": "true", "durable": "true", "batch_by": "zone", "command": "other",
		"until": "2h", "tty": "true", "raw": "true", "host_env": "true", "health": "other",
		"drain": "false", "allow_outage": "true", "adjust_group": "true",
	}
	for _, key := range Keys() {
		if slices.Contains(strings.Fields(others), key) {
			continue
		}
		keys := map[string]string{"every": "1h", "command": "x", "canary": "1", "reboot_if": "x", "health": "x"}
		keys["drain"] = "true"
		if key == "raw" {
			delete(keys, "reboot_if") // a reboot needs a shell
		}
		job := func() hostJob {
			text, _ := json.Marshal(keys)
			j, err := parseJob(string(text))
			if err != nil {
				t.Fatal(err)
			}
			return hostJob{job: j}
		}
		first := job()
		keys[key] = cmp.Or(values[key], "2")
		if queues := groupIntoQueues([]hostJob{first, job(), first}); len(queues["j"]) != 2 {
			t.Errorf("%s: got %v", key, queues)
		}
	}
}
