package watch

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// counter returns a value that is the number of reads so far.
func counter() (*Value[int], *int) {
	reads := new(int)
	return New(func(context.Context) (int, error) {
		time.Sleep(50 * time.Millisecond)
		*reads++
		return *reads, nil
	}), reads
}

func TestWaitersShareTheirReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, reads := counter()
		end := time.Now().Add(5 * time.Minute)
		var waiters sync.WaitGroup
		for range 200 {
			waiters.Go(func() {
				hasEnded := func(int) (bool, error) { return time.Now().After(end), nil }
				if done, err := v.Await(t.Context(), time.Hour, hasEnded); !done {
					t.Errorf("the wait ended early: %v", err)
				}
			})
		}
		waiters.Wait()
		if *reads > 150 {
			t.Errorf("200 waiters made %d reads in five minutes", *reads)
		}
	})
}

func TestRecentIsNeverOlderThanAChangeOrTwoSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, _ := counter()
		want := func(n int, when string) {
			if got, _ := v.Recent(t.Context()); got != n {
				t.Errorf("%s: got read %d, want %d", when, got, n)
			}
		}
		want(1, "at first")
		want(1, "at once")
		v.Changed()
		want(2, "after a change")
		time.Sleep(3 * time.Second)
		want(3, "later")
	})
}

func TestAwaitLooksOnceMoreAfterItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, _ := counter()
		done, err := v.Await(t.Context(), time.Minute, func(reads int) (bool, error) {
			time.Sleep(time.Hour) // as a laptop does
			return reads == 2, nil
		})
		if !done || err != nil {
			t.Errorf("got %t, %v", done, err)
		}
		if done, _ := v.Await(t.Context(), time.Minute, func(int) (bool, error) { return false, nil }); done {
			t.Error("a state that never came was reported")
		}
	})
}
