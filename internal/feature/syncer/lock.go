package syncer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cloudroster/roster/internal/base/filelock"
)

// lock keeps every other sync off a file, whatever its user or state folder.
// The system drops the lock with the process, so a file left behind holds nothing.
func lock(file string) (unlock func(), err error) {
	path := filepath.Join(filepath.Dir(file), "."+filepath.Base(file)+".lock")
	for range 10 {
		l, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o644) // readable, so that another user's sync can lock it
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("cannot write in %s: %w", filepath.Dir(file), inner.Err)
		}
		if err != nil {
			return nil, err
		}
		if held, err := filelock.Try(l); !held {
			_ = l.Close()
			if err != nil {
				return nil, err
			}
			break
		}
		// The last holder may have removed the file between our opening it and locking it.
		locked, _ := l.Stat()
		if current, err := os.Stat(path); err == nil && os.SameFile(locked, current) {
			return func() {
				_ = os.Remove(path)
				_ = l.Close()
			}, nil
		}
		_ = l.Close()
	}
	return nil, fmt.Errorf("%w: another sync holds the lock on %s", ErrRefused, file)
}
