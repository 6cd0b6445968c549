package syncer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// lock keeps every other sync off a file, whatever its user or state folder.
// The system drops the lock with the process, so a file left behind holds nothing.
func lock(file string) (unlock func(), err error) {
	path := filepath.Join(filepath.Dir(file), "."+filepath.Base(file)+".lock")
	for range 10 {
		l := flock.New(path, flock.SetPermissions(0o644))
		held, err := l.TryLock()
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("cannot write in %s: %w", filepath.Dir(file), inner.Err)
		}
		if err != nil {
			return nil, err
		}
		if !held {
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
