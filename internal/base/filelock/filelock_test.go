package filelock

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"
)

func TestALockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "lock")
	first, err := Acquire(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	second, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer second.Close()
	shortCtx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := Acquire(shortCtx, path); !errors.Is(err, context.DeadlineExceeded) || !IsHeld(second) {
		t.Errorf("while it is held: got %v", err)
	}
	first.Close()
	if IsHeld(second) {
		t.Error("it is held after its file was closed")
	}
	if locked, err := Try(second); !locked {
		t.Errorf("a free lock was not taken: %v", err)
	}
}
