// Package atomicfile replaces a local file atomically, and preserves its owner and permissions.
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

// Replace writes a file atomically. An existing file keeps its mode, owner, ACL and other extended attributes.
// A new file gets newMode. If path is a symbolic link, the file that it points to is replaced.
func Replace(path string, content []byte, newMode fs.FileMode) error {
	return ReplaceIf(path, content, newMode, unguarded)
}

// A Guard decides whether a fully written temporary file may replace the real file. If so, it calls rename.
type Guard func(rename func() error) error

func unguarded(rename func() error) error { return rename() }

// ReplaceIf is like [Replace], but lets guard perform or refuse the final rename.
// The slow work of writing and syncing is finished before guard is called.
func ReplaceIf(path string, content []byte, newMode fs.FileMode, guard Guard) error {
	return replace(path, content, guard, func(f *os.File) error { return copyAccess(f, path, newMode) })
}

// ReplaceWithAccessOf is like [Replace], but makes the file readable only by the users who can read model.
// It gives the file model's owner and group if the current user is allowed to.
func ReplaceWithAccessOf(path string, content []byte, model fs.FileInfo) error {
	return replace(path, content, unguarded, func(f *os.File) error {
		mode := model.Mode().Perm()&0o666 | 0o600
		group := int(model.Sys().(*syscall.Stat_t).Gid)
		hasModelGroup := copyOwner(f, model) == nil || f.Chown(-1, group) == nil
		if !hasModelGroup {
			mode &^= 0o070 // do not grant the permissions of model's group to a different group
		}
		return f.Chmod(mode)
	})
}

func replace(path string, content []byte, guard Guard, setAccess func(*os.File) error) error {
	path, err := Resolve(path)
	if err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithStaticPermissions(0o600),
	)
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

// writeError rewrites a path error so that it names the real file instead of the temporary one.
func writeError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, inner.Err)
	}
	return err
}

// Resolve follows symbolic links and returns the absolute path of the regular file that path refers to.
// The file need not exist yet.
func Resolve(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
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

// ClearTemporary removes the temporary files that were left behind when a process was killed during a [Replace] of
// path. The caller must hold a lock, or it could remove the temporary file of a Replace that is still running.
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
