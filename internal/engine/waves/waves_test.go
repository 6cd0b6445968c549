package waves

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestSplit(t *testing.T) {
	for want, c := range map[string][2]int{"[10]": {0, 0}, "[1 9]": {1, 0}, "[4 4 2]": {0, 4}, "[2 5 3]": {2, 5}} {
		if got := fmt.Sprint(split(10, c[0], c[1])); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPlanKeepsGroupsApart(t *testing.T) {
	groups := [][]int{{0, 2, 4, 6}, {}, {1, 3, 5}}
	for want, c := range map[string][2]int{
		"[{[0 2 4 6] 4 false} {[1 3 5] 3 false}]":                                    {0, 0},
		"[{[0] 1 true} {[2 4 6] 4 false} {[1 3 5] 3 false}]":                         {1, 0},
		"[{[0] 1 true} {[2 4] 2 false} {[6] 2 false} {[1 3] 2 false} {[5] 2 false}]": {1, 2},
	} {
		if got := fmt.Sprint(Plan(groups, c[0], c[1])); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// starts runs a schedule on a simulated clock, with work that takes a second. It returns the second
// in which each host started or, for one that was skipped, the reason as a negative number.
func starts(ctx context.Context, t *testing.T, s Schedule, bad map[int]Outcome) []int {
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
		if outcome, isBad := bad[host]; isBad {
			return outcome
		}
		return Outcome{OK: true}
	}
	s.Skip = func(host int, why Reason) { seconds[host] = -int(why) }
	s.Done = func(host int) { done[host]++ }
	s.Run(ctx)
	if slices.Min(done) != 1 || slices.Max(done) != 1 {
		t.Errorf("Done was called %v times", done)
	}
	return seconds
}

func batches(n, canary, batch int) []Wave { return Plan(InOrder(n), canary, batch) }

func TestSchedule(t *testing.T) {
	const budget, noRoom = -int(TooManyFailed), -int(TooManyOutOfService)
	type bad = map[int]Outcome
	for _, c := range []struct {
		name string
		s    Schedule
		bad  bad
		want []int
	}{
		{"parallel bounds a wave", Schedule{Waves: batches(5, 0, 0), Parallel: 2}, nil, []int{0, 0, 1, 1, 2}},
		{"a pause separates waves", Schedule{Waves: batches(3, 1, 0), Parallel: 9, Pause: 3 * time.Second}, nil, []int{0, 4, 4}},
		{"failures count only with a limit", Schedule{Waves: batches(2, 0, 1), Parallel: 9}, bad{0: {}}, []int{0, 1}},
		{"a failure stops the next wave", Schedule{Waves: batches(4, 0, 2), Parallel: 9, MaxFail: new(0)}, bad{1: {}}, []int{0, 0, budget, budget}},
		{"and the rest of its own", Schedule{Waves: batches(4, 0, 0), Parallel: 1, MaxFail: new(1)}, bad{0: {}, 2: {}}, []int{0, 1, 2, budget}},
		{"a host that is left out narrows later waves", Schedule{Waves: batches(4, 0, 2), Parallel: 9}, bad{0: {OutOfService: true}}, []int{0, 0, 1, 2}},
		{"until none has room", Schedule{Waves: batches(2, 0, 1), Parallel: 9}, bad{0: {OutOfService: true}}, []int{0, noRoom}},
		{"and no larger wave passes it", Schedule{Waves: Plan([][]int{{0}, {1}, {2, 3}}, 0, 0), Parallel: 9}, bad{0: {OutOfService: true}}, []int{0, noRoom, noRoom, noRoom}},
		{"one of an earlier run counts too", Schedule{Waves: batches(2, 0, 2), OutOfService: []int{-1}, Parallel: 9}, nil, []int{0, 1}},
		{"and gives its room back", Schedule{Waves: batches(2, 0, 1), OutOfService: []int{0}, Parallel: 9}, nil, []int{0, 1}},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := starts(t.Context(), t, c.s, c.bad); !slices.Equal(got, c.want) {
				t.Errorf("%s: got %v, want %v", c.name, got, c.want)
			}
		})
	}
}

func TestAnEndedContextCutsThePauseShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		began := time.Now()
		got := starts(ctx, t, Schedule{Waves: batches(2, 0, 1), Parallel: 1, Pause: time.Hour}, nil)
		if !slices.Equal(got, []int{0, -int(Interrupted)}) || time.Since(began) != 2*time.Second {
			t.Errorf("got %v after %s", got, time.Since(began))
		}
	})
}
