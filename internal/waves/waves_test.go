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
		if got := fmt.Sprint(Split(10, c[0], c[1])); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// starts runs a schedule on a simulated clock, with work that takes a second, and
// returns the second in which each host started, or -1 if it was skipped.
func starts(ctx context.Context, t *testing.T, s Schedule, failing ...int) []int {
	began, n := time.Now(), 0
	for _, size := range s.Sizes {
		n += size
	}
	seconds, done := make([]int, n), make([]int, n)
	s.Work = func(host int) bool {
		seconds[host] = int(time.Since(began).Seconds())
		time.Sleep(time.Second)
		return !slices.Contains(failing, host)
	}
	s.Skip = func(host int) { seconds[host] = -1 }
	s.Done = func(host int) { done[host]++ }
	s.Run(ctx)
	if slices.Min(done) != 1 || slices.Max(done) != 1 {
		t.Errorf("Done was called %v times", done)
	}
	return seconds
}

func TestSchedule(t *testing.T) {
	for _, c := range []struct {
		name    string
		s       Schedule
		failing []int
		want    []int
	}{
		{"parallel bounds a wave", Schedule{Sizes: []int{5}, Parallel: 2}, nil, []int{0, 0, 1, 1, 2}},
		{"a pause separates waves", Schedule{Sizes: []int{1, 2}, Parallel: 9, Pause: 3 * time.Second}, nil, []int{0, 4, 4}},
		{"failures count only with a limit", Schedule{Sizes: []int{1, 1}, Parallel: 9}, []int{0}, []int{0, 1}},
		{"a failure stops the next wave", Schedule{Sizes: []int{2, 2}, Parallel: 9, MaxFail: new(0)}, []int{1}, []int{0, 0, -1, -1}},
		{"and the rest of its own", Schedule{Sizes: []int{4}, Parallel: 1, MaxFail: new(1)}, []int{0, 2}, []int{0, 1, 2, -1}},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := starts(t.Context(), t, c.s, c.failing...); !slices.Equal(got, c.want) {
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
		got := starts(ctx, t, Schedule{Sizes: []int{1, 1}, Parallel: 1, Pause: time.Hour})
		if !slices.Equal(got, []int{0, -1}) || time.Since(began) != 2*time.Second {
			t.Errorf("got %v after %s", got, time.Since(began))
		}
	})
}
