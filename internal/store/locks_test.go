package store

import (
	"context"
	"testing"
	"testing/synctest"
)

// A lock belongs to an open file and not to a process, so these tests can contend for one within a single process.

func TestLockScheduleWaitsForTheHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		held, err := s.LockSchedule(t.Context())
		must(t, err)

		_, err = s.LockSchedule(t.Context())
		wantError(t, err, context.DeadlineExceeded)

		acquired := make(chan error, 1)
		go func() {
			lock, err := s.LockSchedule(t.Context())
			if err == nil {
				err = lock.Close()
			}
			acquired <- err
		}()
		synctest.Wait()
		if len(acquired) > 0 {
			t.Fatal("LockSchedule returned while the lock was held")
		}
		must(t, held.Close())
		must(t, <-acquired)
	})
}

func startRunner(t *testing.T, s *Store) *Runner {
	t.Helper()
	runner, err := s.StartRunner(t.Context())
	must(t, err)
	t.Cleanup(runner.Close)
	return runner
}

// kill does what the system does when a runner's process dies: it releases the lock, and leaves the file.
func kill(t *testing.T, r *Runner) {
	t.Helper()
	must(t, r.lock.Close())
}

func TestRunnerIsAlive(t *testing.T) {
	s := newStore(t)
	running := startRunner(t, s)
	closed := startRunner(t, s)
	killed := startRunner(t, s)
	ofAnotherFleet := startRunner(t, Open(s.Dir(), FleetName{Name: "/other"}))
	closed.Close()
	kill(t, killed)

	tests := []struct {
		name, id string
		want     bool
	}{
		{"running", running.ID, true},
		{"closed", closed.ID, false},
		{"killed", killed.ID, false},
		{"unknown", "NOSUCHRUNNER", false},
		{"running in another fleet", ofAnotherFleet.ID, true},
	}
	for _, tt := range tests {
		if got, err := s.RunnerIsAlive(tt.id); got != tt.want || err != nil {
			t.Errorf("%s: got %t", tt.name, got)
		}
	}
	if exists(killed.lock.Name()) {
		t.Error("the lock file of a dead runner was kept")
	}
	if !exists(running.lock.Name()) {
		t.Error("the lock file of a live runner was removed")
	}
}
