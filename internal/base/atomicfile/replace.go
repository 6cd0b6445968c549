// Package atomicfile replaces a local file in one step, and keeps who may read it.
package atomicfile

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

// Replace writes a file in one step. An existing file keeps its mode, owner, ACL and
// other extended attributes. A new one gets newMode. A symbolic link is followed.
func Replace(path string, content []byte, newMode fs.FileMode) error {
	return ReplaceIf(path, content, newMode, unguarded)
}

// A Guard decides whether a file that is ready may take its place. If so, it calls rename.
type Guard func(rename func() error) error

func unguarded(rename func() error) error { return rename() }

// ReplaceIf is like Replace, but leaves the last step to a guard. The slow work is done by then.
func ReplaceIf(path string, content []byte, newMode fs.FileMode, guard Guard) error {
	return replace(path, content, guard, func(f *os.File) error { return copyAccess(f, path, newMode) })
}

// ReplaceWithin is like Replace, but lets only those read the file who can read model.
// It gives the file model's owner and group if this user may.
func ReplaceWithin(path string, content []byte, model fs.FileInfo) error {
	return replace(path, content, unguarded, func(f *os.File) error {
		mode := model.Mode().Perm()&0o666 | 0o600
		if copyOwner(f, model) != nil && f.Chown(-1, int(model.Sys().(*syscall.Stat_t).Gid)) != nil {
			mode &^= 0o070 // the file has another group
		}
		return f.Chmod(mode)
	})
}

func replace(path string, content []byte, guard Guard, setAccess func(*os.File) error) error {
	path, err := Resolve(path)
	if err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return writeError(path, err)
	}
	defer func() { _ = pending.Cleanup() }()
	if err := setAccess(pending.File); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if _, err := pending.Write(content); err != nil {
		return writeError(path, err)
	}
	if err := pending.Sync(); err != nil {
		return writeError(path, err)
	}
	return guard(func() error { return writeError(path, pending.CloseAtomicallyReplace()) })
}

// writeError names the real file, not the temporary one.
func writeError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, inner.Err)
	}
	return err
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
