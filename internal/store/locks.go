package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/cloudroster/roster/internal/base/filelock"
	"github.com/cloudroster/roster/internal/store/record"
)

// LockSchedule waits for the lock that puts all starts of scheduled jobs in one order. Close the result to release it.
func (s *Store) LockSchedule(ctx context.Context) (io.Closer, error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	return filelock.Acquire(ctx, s.scheduleLock(s.fleet.Name, "lock"))
}

// TryLockRollout takes the lock of a job's rollout. It returns nil if another process has it.
func (s *Store) TryLockRollout(job string) (io.Closer, error) {
	file, err := filelock.Open(s.scheduleLock(s.fleet.Name, "rollout-"+record.Key(job)))
	if err != nil {
		return nil, err
	}
	if locked, err := filelock.Try(file); !locked {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// A Runner is a lock that shows other processes that this one is alive. One lock covers all of its jobs.
type Runner struct {
	ID   string
	lock *os.File
}

// StartRunner takes a new runner's lock. It first removes those of processes that have died.
func (s *Store) StartRunner(ctx context.Context) (*Runner, error) {
	dir := s.scheduleLock(s.fleet.Name, "runners")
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
	return &Runner{id, lock}, nil
}

// Close releases the lock. Any job of this runner that has no result then counts as lost.
func (r *Runner) Close() {
	_ = os.Remove(r.lock.Name())
	_ = r.lock.Close()
}

// RunnerIsAlive reports whether the process that started a runner still holds its lock.
func (s *Store) RunnerIsAlive(id string) bool {
	return slices.ContainsFunc(namesInVersion1(s.fleet.Name), func(fleet string) bool {
		file, err := os.Open(s.scheduleLock(fleet, "runners", filepath.Base(id)))
		if err != nil {
			return false
		}
		defer file.Close()
		return filelock.IsHeld(file)
	})
}
