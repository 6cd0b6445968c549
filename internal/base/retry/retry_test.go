package retry

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		start := time.Now()
		if !Sleep(ctx, time.Second) || Sleep(ctx, time.Hour) || Sleep(ctx, 0) {
			t.Error("only the first sleep should pass")
		}
		if slept := time.Since(start); slept != time.Minute {
			t.Errorf("slept for %s", slept)
		}
	})
}

func TestBackoffDoublesUpToItsLongestDelay(t *testing.T) {
	backoff := NewBackoff(time.Second, 8*time.Second)
	check := func(about time.Duration) {
		t.Helper()
		if got := backoff.Next(); got < about/2 || got > about*3/2+1 {
			t.Errorf("got %s, want about %s", got, about)
		}
	}
	for _, seconds := range []time.Duration{1, 2, 4, 8, 8, 8} {
		check(seconds * time.Second)
	}
	backoff.Reset()
	check(time.Second)
}
