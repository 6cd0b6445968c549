package syncer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cloudroster/roster/internal/base/filelock"
)

// lock stops any other sync from writing a file, even one with a different user or state folder.
// The system releases the lock when the process dies, so a leftover lock file blocks nothing.
func lock(file string) (unlock func(), err error) {
	path := filepath.Join(filepath.Dir(file), "."+filepath.Base(file)+".lock")
	for range 10 {
		// The file is world-readable, so that another user's sync can lock it.
		lockFile, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o644)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("cannot write in %s: %w", filepath.Dir(file), pathErr.Err)
		}
		if err != nil {
			return nil, err
		}
		if held, err := filelock.Try(lockFile); !held {
			_ = lockFile.Close()
			if err != nil {
				return nil, err
			}
			break
		}
		// The last holder may have removed the file after we opened it and before we locked it. If so, try again.
		locked, _ := lockFile.Stat()
		if current, err := os.Stat(path); err == nil && os.SameFile(locked, current) {
			return func() {
				_ = os.Remove(path)
				_ = lockFile.Close()
			}, nil
		}
		_ = lockFile.Close()
	}
	return nil, fmt.Errorf("%w: another sync holds the lock on %s", ErrRefused, file)
}
