package prompting

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestATimeoutStandsStillWhileQuestionsAreOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ask := Serial(func(string) (string, error) {
			time.Sleep(time.Hour)
			return "", nil
		})
		began := time.Now()
		ctx, cancel := WithTimeout(t.Context(), time.Minute)
		defer cancel()
		derived, cancelDerived := context.WithCancel(ctx)
		defer cancelDerived()

		time.Sleep(20 * time.Second)
		var asking sync.WaitGroup
		for range 2 {
			asking.Go(func() { _, _ = ask("code") })
		}
		<-derived.Done()
		asking.Wait()
		if took := time.Since(began); took != 2*time.Hour+time.Minute {
			t.Errorf("it ended after %s, want two answers of an hour each and then the minute", took)
		}
		if !errors.Is(ctx.Err(), context.DeadlineExceeded) || !errors.Is(derived.Err(), context.DeadlineExceeded) {
			t.Errorf("got %v and %v, want timeouts", ctx.Err(), derived.Err())
		}
	})
}

func TestACanceledTimeoutIsNotATimeout(t *testing.T) {
	parent, cancelParent := context.WithCancel(t.Context())
	ctx, cancel := WithTimeout(parent, time.Hour)
	defer cancel()
	cancelParent()
	<-ctx.Done()
	if !errors.Is(ctx.Err(), context.Canceled) {
		t.Errorf("got %v", ctx.Err())
	}
}
