// Package filelock locks files between processes. The system drops a lock when its file is closed or its process dies.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
)

// Open opens a lock file. It creates the file and its folder if they do not exist.
// The file is opened for writing, because an exclusive lock on NFS needs that.
func Open(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
}

// Try locks a file without waiting. It reports false if the file is already locked.
func Try(file *os.File) (bool, error) {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// Wait locks a file, and waits for as long as it is locked by someone else. If ctx ends first, Wait returns ctx.Err().
func Wait(ctx context.Context, file *os.File) error {
	backoff := retry.NewBackoff(time.Millisecond, 20*time.Millisecond)
	for {
		if locked, err := Try(file); locked || err != nil {
			return err
		}
		if !backoff.Wait(ctx) {
			return ctx.Err()
		}
	}
}

// Acquire opens a lock file and waits for its lock. Closing the file releases the lock.
func Acquire(ctx context.Context, path string) (*os.File, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	if err := Wait(ctx, file); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("waiting for the lock %s: %w", path, err)
	}
	return file, nil
}

// Release unlocks a file and closes it. Closing alone is not enough while this process starts
// other programs: a child holds a copy of the descriptor, and so the lock, until it calls exec.
func Release(file *os.File) error {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // the close releases it too, if a little later
	return file.Close()
}

// IsHeld reports whether someone else has locked a file. It briefly takes a shared lock to find out.
func IsHeld(file *os.File) bool {
	fd := int(file.Fd())
	defer func() { _ = syscall.Flock(fd, syscall.LOCK_UN) }()
	return errors.Is(syscall.Flock(fd, syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
