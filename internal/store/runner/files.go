package runner

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cloudroster/roster/internal/base/filelock"
	"github.com/cloudroster/roster/internal/store/backend"
)

// InFolder returns the registry of a local folder. prefix is the start of the runners' keys.
func InFolder(folder backend.Folder, prefix string) *Registry {
	return newRegistry(files{folder: folder, prefix: prefix})
}

// files keeps each runner as a file that its process has locked.
type files struct {
	folder backend.Folder
	prefix string
}

func (f files) path(id string) string { return f.folder.Where(f.prefix + filepath.Base(id)) }

func (f files) start(ctx context.Context, r *Runner) (presence, error) {
	file, err := filelock.Acquire(ctx, f.path(r.ID))
	return lockedFile{file}, err
}

func (f files) isAlive(id string) (bool, error) {
	file, err := os.Open(f.path(id))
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

func (files) silence(string) time.Duration { return 0 }

// revoke has nothing to do for a dead process, and no way to end a live one.
func (f files) revoke(id string, _ bool) error {
	alive, err := f.isAlive(id)
	if alive {
		return ErrAlive
	}
	return err
}

func (f files) lock(ctx context.Context, key string, _ *Registry) (io.Closer, error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	return filelock.Acquire(ctx, f.folder.Where(key))
}

type lockedFile struct{ file *os.File }

func (lockedFile) confirm() error { return nil }

func (l lockedFile) end() {
	_ = os.Remove(l.file.Name())
	_ = filelock.Release(l.file)
}
