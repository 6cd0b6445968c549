package runner

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/testkit/buckettest"
	"github.com/cloudroster/roster/providers"
)

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func hold(t *testing.T, g *Registry) *Runner {
	t.Helper()
	r, err := g.Hold(t.Context())
	wantError(t, err, nil)
	return r
}

func wantAlive(t *testing.T, g *Registry, id string, want bool) {
	t.Helper()
	if alive, err := g.IsAlive(id); alive != want || err != nil {
		t.Fatalf("got alive = %t and %v", alive, err)
	}
}

// A machine is one process's way to a bucket.
type machine struct {
	*Registry
	// isOffline makes requests fail. losesReplies makes writes succeed, and seem to fail.
	isOffline, losesReplies atomic.Bool
}

func newMachine(bucket *buckettest.Memory) *machine {
	m := new(machine)
	kind := bucket.Kind(func(r buckettest.Request, do func() error) error {
		if m.losesReplies.Load() && r.Method == "PUT" {
			_ = do()
		}
		if m.isOffline.Load() || m.losesReplies.Load() {
			return providers.ErrDenied
		}
		return do()
	})
	m.Registry = InBucket(&backend.Bucket{Kind: kind}, "runners/")
	return m
}

// eachMethod runs a test with a function that returns one more process's view of the same runners.
func eachMethod(t *testing.T, test func(t *testing.T, newProcess func() *Registry)) {
	dir := backend.Folder(t.TempDir())
	bucket := new(buckettest.Memory)
	for name, newProcess := range map[string]func() *Registry{
		"files":  func() *Registry { return InFolder(dir, "runners/") },
		"leases": func() *Registry { return newMachine(bucket).Registry },
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, newProcess) }) })
	}
}

func TestARunnerLivesUntilItsLastRelease(t *testing.T) {
	eachMethod(t, func(t *testing.T, newProcess func() *Registry) {
		own, other := newProcess(), newProcess()
		r := hold(t, own)
		hold(t, own).Release()
		time.Sleep(time.Hour)
		wantAlive(t, other, r.ID, true)
		wantError(t, other.Revoke(r.ID), ErrAlive)
		wantError(t, r.Confirm(t.Context()), nil)
		r.Release()
		wantAlive(t, other, r.ID, false)
		wantAlive(t, other, "NOSUCHRUNNER", false)
	})
}

func TestLockWaitsForTheHolder(t *testing.T) {
	eachMethod(t, func(t *testing.T, newProcess func() *Registry) {
		held, err := newProcess().Lock(t.Context(), "lock")
		wantError(t, err, nil)
		_, err = newProcess().Lock(t.Context(), "lock")
		wantError(t, err, context.DeadlineExceeded)
		time.AfterFunc(time.Second, func() { _ = held.Close() })
		next, err := newProcess().Lock(t.Context(), "lock")
		wantError(t, err, nil)
		wantError(t, next.Close(), nil)
	})
}

func TestTheFileOfAKilledRunnerIsRemoved(t *testing.T) {
	dir := backend.Folder(t.TempDir())
	r := hold(t, InFolder(dir, "runners/"))
	other := InFolder(dir, "runners/")
	wantError(t, other.TakeOver(r.ID), ErrAlive)
	file := r.presence.(lockedFile).file
	wantError(t, file.Close(), nil) // as the system does when a process dies
	wantAlive(t, other, r.ID, false)
	_, err := os.Stat(file.Name())
	wantError(t, err, os.ErrNotExist)
}

func TestSilenceIsMeasuredByTheBucketsClock(t *testing.T) {
	for _, ahead := range []time.Duration{0, time.Hour, -time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			bucket := &buckettest.Memory{Ahead: ahead}
			own, other := newMachine(bucket), newMachine(bucket)
			r := hold(t, own.Registry)
			defer r.Release()
			own.isOffline.Store(true)
			time.Sleep(SilenceLimit - 5*time.Second)
			wantAlive(t, other.Registry, r.ID, true)
			time.Sleep(10 * time.Second)
			wantAlive(t, other.Registry, r.ID, false)
			// Silence alone ends nothing.
			own.isOffline.Store(false)
			wantError(t, r.Confirm(t.Context()), nil)
			wantError(t, other.Revoke(r.ID), ErrAlive)
		})
	}
}

func TestARunnerThatStalledWithALockLosesBothForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bucket := new(buckettest.Memory)
		own, other := newMachine(bucket), newMachine(bucket)
		r := hold(t, own.Registry)
		defer r.Release()
		held, err := own.Lock(t.Context(), "lock")
		wantError(t, err, nil)
		own.isOffline.Store(true)
		time.Sleep(SilenceLimit)
		next, err := other.Lock(t.Context(), "lock")
		wantError(t, err, nil)
		own.isOffline.Store(false)
		wantError(t, r.Confirm(t.Context()), ErrTakenOver)
		wantError(t, held.Close(), ErrTakenOver)
		wantError(t, next.Close(), nil)
	})
}

func TestARunnerOutlastsAShortOutageAndIsCutOffByALongOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own := newMachine(new(buckettest.Memory))
		r := hold(t, own.Registry)
		defer r.Release()
		own.losesReplies.Store(true)
		time.Sleep(freshFor)
		time.AfterFunc(time.Minute, func() { own.losesReplies.Store(false) })
		wantError(t, r.Confirm(t.Context()), nil)

		own.isOffline.Store(true)
		time.Sleep(freshFor)
		interrupted, cancel := context.WithCancel(t.Context())
		cancel()
		wantError(t, r.Confirm(interrupted), context.Canceled)
		wantError(t, r.Confirm(t.Context()), cause.ErrCutOff)
		own.isOffline.Store(false)
		wantError(t, r.Confirm(t.Context()), cause.ErrCutOff)
	})
}

func TestALockIsReleasedThoughTheBucketFailsForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bucket := new(buckettest.Memory)
		first, second := newMachine(bucket), newMachine(bucket)
		defer hold(t, first.Registry).Release() // for a long job
		lock, err := first.Lock(t.Context(), "lock")
		wantError(t, err, nil)
		first.isOffline.Store(true)
		time.AfterFunc(10*time.Second, func() { first.isOffline.Store(false) })
		wantError(t, lock.Close(), nil)
		lock, err = second.Lock(t.Context(), "lock")
		wantError(t, err, nil)
		wantError(t, lock.Close(), nil)
	})
}
