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
