package lazy

import (
	"context"
	"errors"
	"testing"
)

func TestOnlyASuccessIsKeptAndAWaitEndsWithItsContext(t *testing.T) {
	var v Value[int]
	_, err := v.Get(t.Context(), func() (int, error) {
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		return v.Get(ended, nil)
	})
	first, _ := v.Get(t.Context(), func() (int, error) { return 7, nil })
	again, _ := v.Get(t.Context(), nil)
	if !errors.Is(err, context.Canceled) || first != 7 || again != 7 {
		t.Errorf("got %v, %d and %d", err, first, again)
	}
}

func TestCacheLoadsEachKeyOnceEvenIfLoadingFails(t *testing.T) {
	var cache Cache[int]
	errFailed := errors.New("failed")
	loads := 0
	load := func() (int, error) {
		loads++
		return loads, errFailed
	}
	for i, want := range []struct {
		key   string
		value int
	}{{"a", 1}, {"b", 2}, {"a", 1}} {
		if got, err := cache.Get(want.key, load); got != want.value || !errors.Is(err, errFailed) {
			t.Errorf("call %d: got %d, %v; want %d and the error of load", i, got, err, want.value)
		}
	}
}
