package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/cloudroster/roster/internal/base/filelock"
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

// A Runner is a file lock that a process holds for as long as it has claims on hosts.
// Other processes test it to tell a run that is in progress from one that was killed.
type Runner struct {
	ID   string
	lock *os.File
}

// StartRunner creates and locks a new Runner.
func (s *Store) StartRunner(ctx context.Context) (*Runner, error) {
	id := rand.Text()
	lock, err := filelock.Acquire(ctx, s.runnerPath(id))
	if err != nil {
		return nil, err
	}
	return &Runner{ID: id, lock: lock}, nil
}

// Close releases the lock.
func (r *Runner) Close() {
	_ = os.Remove(r.lock.Name())
	_ = filelock.Release(r.lock)
}

// RunnerIsAlive reports whether the process that started a runner still holds its lock. It must have been started.
func (s *Store) RunnerIsAlive(id string) (bool, error) {
	file, err := os.Open(s.runnerPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer file.Close()
	alive := filelock.IsHeld(file)
	if !alive {
		_ = os.Remove(file.Name()) // the process was killed, and left it behind
	}
	return alive, nil
}
