package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/filelock"
	"github.com/cloudroster/roster/internal/store/record"
)

// lockTimeout bounds the wait for any of the store's locks.
const lockTimeout = time.Minute

// LockSchedule waits for the lock that a process holds while it starts scheduled jobs, so that two processes cannot
// both start the same job. Close the result to release the lock.
func (s *Store) LockSchedule(ctx context.Context) (io.Closer, error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	return filelock.Acquire(ctx, s.scheduleLockPath(s.fleet.Name, "lock"))
}

// TryLockRollout takes the lock of a job's rollout. It returns nil, and no error, if another process holds it.
func (s *Store) TryLockRollout(job string) (io.Closer, error) {
	file, err := filelock.Open(s.scheduleLockPath(s.fleet.Name, "rollout-"+record.Key(job)))
	if err != nil {
		return nil, err
	}
	if locked, err := filelock.Try(file); !locked {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// A Runner is a lock that a process holds while it runs scheduled jobs. Other processes test the lock to tell whether a
// job with no result is still running or was lost. One Runner covers all of a process's jobs.
type Runner struct {
	ID   string
	lock *os.File
}

// StartRunner creates and locks a new Runner. It first removes the lock files of processes that have died.
func (s *Store) StartRunner(ctx context.Context) (*Runner, error) {
	dir := s.scheduleLockPath(s.fleet.Name, "runners")
	entries, _ := os.ReadDir(dir) // there may be no such folder yet
	for _, entry := range entries {
		if !s.RunnerIsAlive(entry.Name()) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	id := rand.Text()
	lock, err := filelock.Acquire(ctx, filepath.Join(dir, id))
	if err != nil {
		return nil, err
	}
	return &Runner{ID: id, lock: lock}, nil
}

// Close releases the lock. Any job of this runner that has no result then counts as lost.
func (r *Runner) Close() {
	_ = os.Remove(r.lock.Name())
	_ = filelock.Release(r.lock)
}

// RunnerIsAlive reports whether the process that started a runner still holds its lock.
func (s *Store) RunnerIsAlive(id string) bool {
	return slices.ContainsFunc(fleetNamesV1(s.fleet.Name), func(fleet string) bool {
		file, err := os.Open(s.scheduleLockPath(fleet, "runners", filepath.Base(id)))
		if err != nil {
			return false
		}
		defer file.Close()
		return filelock.IsHeld(file)
	})
}
