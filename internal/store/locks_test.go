package store

import (
	"context"
	"errors"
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

func TestTryLockRollout(t *testing.T) {
	s := newStore(t)
	held, err := s.TryLockRollout("patch")
	must(t, err)
	defer held.Close()
	released, err := s.TryLockRollout("finished")
	must(t, errors.Join(err, released.Close()))

	tests := []struct {
		name, fleet, job string
		wantLocked       bool
	}{
		{"the same job", testFleet, "patch", false},
		{"another job", testFleet, "backup", true},
		{"a job whose lock was released", testFleet, "finished", true},
		{"the same job in another fleet", "/other", "patch", true},
	}
	for _, tt := range tests {
		lock, err := Open(s.Dir(), FleetName{Name: tt.fleet}).TryLockRollout(tt.job)
		must(t, err)
		if locked := lock != nil; locked != tt.wantLocked {
			t.Errorf("%s: got locked = %t", tt.name, locked)
		}
		if lock != nil {
			must(t, lock.Close())
		}
	}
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
	ofVersion1 := startRunner(t, Open(s.Dir(), FleetName{Name: testFleet + "/config.yaml"}))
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
		{"running under the fleet's version 1 name", ofVersion1.ID, true},
		{"running in another fleet", ofAnotherFleet.ID, false},
	}
	for _, tt := range tests {
		if got := s.RunnerIsAlive(tt.id); got != tt.want {
			t.Errorf("%s: got %t", tt.name, got)
		}
	}
}

func TestStartRunnerRemovesTheLockFilesOfDeadProcesses(t *testing.T) {
	s := newStore(t)
	running := startRunner(t, s)
	killed := startRunner(t, s)
	kill(t, killed)
	startRunner(t, s)
	if exists(killed.lock.Name()) {
		t.Error("the lock file of a dead runner was kept")
	}
	if !exists(running.lock.Name()) {
		t.Error("the lock file of a live runner was removed")
	}
}
