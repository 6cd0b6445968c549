package waves

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaveSizes(t *testing.T) {
	tests := []struct {
		canary, batch int
		want          []int
	}{
		{want: []int{10}},
		{canary: 1, want: []int{1, 9}},
		{batch: 4, want: []int{4, 4, 2}},
		{canary: 2, batch: 5, want: []int{2, 5, 3}},
		{canary: 11, batch: 5, want: []int{10}},
	}
	for _, test := range tests {
		if got := waveSizes(10, test.canary, test.batch); !slices.Equal(got, test.want) {
			t.Errorf("canary %d, batch %d: got %v, want %v", test.canary, test.batch, got, test.want)
		}
	}
}

func TestFilter(t *testing.T) {
	original := batches(5, 1, 2)
	filtered := Filter(original, func(host int) bool { return host%2 == 1 })
	if got, want := fmt.Sprint(filtered), "[{[1] 2 false} {[3] 2 false}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := fmt.Sprint(original), fmt.Sprint(batches(5, 1, 2)); got != want {
		t.Errorf("the original changed to %s", got)
	}
}

func TestPlanKeepsGroupsApart(t *testing.T) {
	groups := [][]int{{0, 2, 4, 6}, {}, {1, 3, 5}}
	for want, test := range map[string]struct{ canary, batch int }{
		"[{[0 2 4 6] 4 false} {[1 3 5] 3 false}]":                                    {0, 0},
		"[{[0] 1 true} {[2 4 6] 4 false} {[1 3 5] 3 false}]":                         {1, 0},
		"[{[0] 1 true} {[2 4] 2 false} {[6] 2 false} {[1 3] 2 false} {[5] 2 false}]": {1, 2},
	} {
		if got := fmt.Sprint(Plan(groups, test.canary, test.batch)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// startTimes runs a schedule on a simulated clock, with work that takes a second. For each host it returns
// the second in which the host started or, if the host was skipped, the reason as a negative number.
func startTimes(ctx context.Context, t *testing.T, s Schedule, failures map[int]Outcome) []int {
	began := time.Now()
	n := 0
	for _, w := range s.Waves {
		n += len(w.Hosts)
	}
	seconds := make([]int, n)
	done := make([]int, n)
	s.Work = func(host int) Outcome {
		seconds[host] = int(time.Since(began).Seconds())
		time.Sleep(time.Second)
		if outcome, fails := failures[host]; fails {
			return outcome
		}
		return Outcome{OK: true}
	}
	s.Skip = func(host int, reason Reason) { seconds[host] = -int(reason) }
	s.Done = func(host int) { done[host]++ }
	s.Run(ctx)
	if slices.Min(done) != 1 || slices.Max(done) != 1 {
		t.Errorf("Done was called %v times", done)
	}
	return seconds
}

func batches(n, canary, batch int) []Wave { return Plan(InOrder(n), canary, batch) }

func TestSchedule(t *testing.T) {
	const (
		tooManyFailed = -int(TooManyFailed)
		outOfService  = -int(TooManyOutOfService)
		canaryFailed  = -int(CanaryFailed)
	)
	tests := []struct {
		name     string
		schedule Schedule
		failures map[int]Outcome
		want     []int
	}{
		{
			name:     "Parallel limits a wave",
			schedule: Schedule{Waves: batches(5, 0, 0), Parallel: 2},
			want:     []int{0, 0, 1, 1, 2},
		},
		{
			name:     "a pause separates waves",
			schedule: Schedule{Waves: batches(3, 1, 0), Parallel: 9, Pause: 3 * time.Second},
			want:     []int{0, 4, 4},
		},
		{
			name:     "failures are ignored without MaxFail",
			schedule: Schedule{Waves: batches(2, 0, 1), Parallel: 9},
			failures: map[int]Outcome{0: {}},
			want:     []int{0, 1},
		},
		{
			name:     "a failed canary stops the run whatever MaxFail allows",
			schedule: Schedule{Waves: batches(2, 1, 0), Parallel: 9, MaxFail: new(5)},
			failures: map[int]Outcome{0: {}},
			want:     []int{0, canaryFailed},
		},
		{
			name:     "a failure stops the next wave",
			schedule: Schedule{Waves: batches(4, 0, 2), Parallel: 9, MaxFail: new(0)},
			failures: map[int]Outcome{1: {}},
			want:     []int{0, 0, tooManyFailed, tooManyFailed},
		},
		{
			name:     "a failure stops the rest of its own wave",
			schedule: Schedule{Waves: batches(4, 0, 0), Parallel: 1, MaxFail: new(1)},
			failures: map[int]Outcome{0: {}, 2: {}},
			want:     []int{0, 1, 2, tooManyFailed},
		},
		{
			name:     "a host left out of service counts against later waves",
			schedule: Schedule{Waves: batches(4, 0, 2), Parallel: 9},
			failures: map[int]Outcome{0: {OutOfService: true}},
			want:     []int{0, 0, 1, 2},
		},
		{
			name:     "hosts left out of service can use up the limit",
			schedule: Schedule{Waves: batches(2, 0, 1), Parallel: 9},
			failures: map[int]Outcome{0: {OutOfService: true}},
			want:     []int{0, outOfService},
		},
		{
			name:     "a larger wave does not start once the limit is used up",
			schedule: Schedule{Waves: Plan([][]int{{0}, {1}, {2, 3}}, 0, 0), Parallel: 9},
			failures: map[int]Outcome{0: {OutOfService: true}},
			want:     []int{0, outOfService, outOfService, outOfService},
		},
		{
			name:     "a host that an earlier run left out of service counts too",
			schedule: Schedule{Waves: batches(2, 0, 2), OutOfService: []int{-1}, Parallel: 9},
			want:     []int{0, 1},
		},
		{
			name:     "a host stops counting once it is back in service",
			schedule: Schedule{Waves: batches(2, 0, 1), OutOfService: []int{0}, Parallel: 9},
			want:     []int{0, 1},
		},
	}
	for _, test := range tests {
		synctest.Test(t, func(t *testing.T) {
			if got := startTimes(t.Context(), t, test.schedule, test.failures); !slices.Equal(got, test.want) {
				t.Errorf("%s: got %v, want %v", test.name, got, test.want)
			}
		})
	}
}

func TestAnEndedContextCutsThePauseShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		began := time.Now()
		got := startTimes(ctx, t, Schedule{Waves: batches(2, 0, 1), Parallel: 1, Pause: time.Hour}, nil)
		if !slices.Equal(got, []int{0, -int(Interrupted)}) || time.Since(began) != 2*time.Second {
			t.Errorf("got %v after %s", got, time.Since(began))
		}
	})
}
