package rollout

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// endedIn returns the entry of a host whose run ended in the given stage.
func endedIn(stage journal.Stage, status sshrun.Status) journal.Entry {
	return journal.Entry{Stage: stage, Result: &journal.Result{Status: status}}
}

func TestActionFor(t *testing.T) {
	failed := endedIn(journal.Work, sshrun.Failed)
	killedInWork := journal.Entry{Stage: journal.Work}
	paused := endedIn(journal.Health, sshrun.Failed)
	paused.Paused = true
	tests := []struct {
		name    string
		entry   journal.Entry
		durable bool
		retry   Retries
		want    Action
	}{
		{name: "ok", entry: endedIn(journal.Work, sshrun.OK), retry: Retries{Failed: true, Lost: true}, want: Done},
		{name: "never started", want: Start},
		{name: "unreachable", entry: endedIn("", sshrun.Unreachable), want: Start},
		{name: "failed", entry: failed, want: Skip},
		{name: "failed, with --retry-lost", entry: failed, retry: Retries{Lost: true}, want: Skip},
		{name: "failed, with --retry-failed", entry: failed, retry: Retries{Failed: true}, want: Retry},
		{name: "killed in the work", entry: killedInWork, want: Skip},
		{name: "killed in the work, with --retry-failed", entry: killedInWork, retry: Retries{Failed: true}, want: Skip},
		{name: "killed in the work, with --retry-lost", entry: killedInWork, retry: Retries{Lost: true}, want: Retry},
		{name: "killed in durable work", entry: killedInWork, durable: true, want: Continue},
		{name: "killed after the work", entry: journal.Entry{Stage: journal.Work, Passed: true}, want: Continue},
		{name: "killed in the reboot", entry: journal.Entry{Stage: journal.Reboot}, want: Continue},
		{name: "a failed hook", entry: endedIn(journal.After, sshrun.Failed), want: Continue},
		{name: "a reboot that timed out", entry: endedIn(journal.Reboot, sshrun.Timeout), want: Continue},
		{name: "a failed check, with --retry-failed", entry: endedIn(journal.Health, sshrun.Failed),
			retry: Retries{Failed: true}, want: Continue},
		{name: "paused, with --retry-failed", entry: paused, retry: Retries{Failed: true}, want: Continue},
	}
	for _, test := range tests {
		if got := ActionFor(test.entry, test.durable, test.retry); got != test.want {
			t.Errorf("%s: got action %d, want %d", test.name, got, test.want)
		}
	}
}

func TestRemainingWaves(t *testing.T) {
	tests := []struct {
		name    string
		actions []Action // for host 0, which is the canary, and hosts 1 to 3, which share the second wave
		drained []int
		want    string
	}{
		{name: "nothing is left", actions: []Action{Done, Done, Skip, Done}, want: "[]"},
		{name: "the canary passed", actions: []Action{Done, Start, Skip, Retry}, want: "[{[1 3] 3 false}]"},
		{
			name:    "drained hosts come first, and then hosts that were cut short",
			actions: []Action{Done, Start, Continue, Retry},
			drained: []int{3},
			want:    "[{[3] 3 false} {[2] 3 false} {[1] 3 false}]",
		},
		{
			name:    "another host replaces a canary that is skipped",
			actions: []Action{Skip, Start, Start, Start},
			want:    "[{[1] 3 true} {[2 3] 3 false}]",
		},
	}
	for _, test := range tests {
		run := &journal.Run{Entries: make([]journal.Entry, 4)}
		run.Waves = waves.Plan(waves.InOrder(4), 1, 3)
		isDrained := func(host int) bool { return slices.Contains(test.drained, host) }
		if got := fmt.Sprint(RemainingWaves(run, test.actions, isDrained)); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestPendingStage(t *testing.T) {
	order := []journal.Stage{journal.Work, journal.Health}
	tests := []struct {
		entry journal.Entry
		want  journal.Stage
	}{
		{journal.Entry{}, ""},
		{journal.Entry{Stage: journal.Work}, journal.Work},
		{journal.Entry{Stage: journal.Work, Passed: true}, journal.Health},
		{journal.Entry{Stage: journal.Health, Passed: true}, journal.Health},
	}
	for _, test := range tests {
		if got := PendingStage(test.entry, order); got != test.want {
			t.Errorf("%+v: got %q, want %q", test.entry, got, test.want)
		}
	}
}
