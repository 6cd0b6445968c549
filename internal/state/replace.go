package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/google/renameio/v2"
)

// Replace writes a file in one step. An existing file keeps its mode and
// owner, a new one gets newMode, and a symbolic link is followed.
func Replace(path string, content []byte, newMode fs.FileMode) error {
	path, err := Resolve(path)
	if err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(newMode), renameio.WithExistingPermissions())
	if err != nil {
		return writeError(path, err)
	}
	defer func() { _ = pending.Cleanup() }()
	if err := keepOwner(pending.File, path); err != nil {
		return fmt.Errorf("%s: its owner cannot be kept: %w", path, err)
	}
	if _, err := pending.Write(content); err != nil {
		return writeError(path, err)
	}
	return writeError(path, pending.CloseAtomicallyReplace())
}

// writeError names the real file, not the temporary one.
func writeError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, inner.Err)
	}
	return err
}

func keepOwner(f *os.File, path string) error {
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	now, statErr := f.Stat()
	if err := errors.Join(err, statErr); err != nil {
		return err
	}
	want, have := old.Sys().(*syscall.Stat_t), now.Sys().(*syscall.Stat_t)
	if want.Uid == have.Uid && want.Gid == have.Gid {
		return nil
	}
	return f.Chown(int(want.Uid), int(want.Gid))
}

// Resolve returns the absolute path of the regular file that path leads to, which need not exist yet.
func Resolve(path string) (string, error) {
	for range 40 {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err == nil {
			dir, err = filepath.Abs(dir)
		}
		if err != nil {
			return "", writeError(path, err)
		}
		path = filepath.Join(dir, name)
		next, err := os.Readlink(path)
		if err != nil {
			if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
				return "", fmt.Errorf("%s is not a regular file", path)
			}
			return path, nil
		}
		path = next
		if !filepath.IsAbs(next) {
			path = dir + "/" + next
		}
	}
	return "", fmt.Errorf("%s: too many symbolic links", path)
}

// ClearTemporary removes what a killed Replace of path left behind. Call it with a lock held.
func ClearTemporary(path string) {
	dir, name := filepath.Split(path)
	// Requiring many digits keeps a user's own file, such as .roster.yaml1, from being taken for a temporary one.
	leftover := regexp.MustCompile(`^\.` + regexp.QuoteMeta(name) + `\d{10,}$`)
	entries, _ := os.ReadDir(dir + ".")
	for _, entry := range entries {
		if leftover.MatchString(entry.Name()) {
			_ = os.Remove(dir + entry.Name())
		}
	}
}
