package params

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/cloudroster/roster/internal/base/lazy"
)

// Folders finds files by looking their names up in cached folder listings, so that a name such as ".." finds nothing.
// The zero value is ready to use.
type Folders struct{ listings lazy.Cache[map[string]bool] }

// List maps the name of each entry in dir to whether the entry is a folder. A missing dir has no entries.
func (f *Folders) List(dir string) (map[string]bool, error) {
	return f.listings.Get(dir, func() (map[string]bool, error) {
		entries, err := os.ReadDir(dir)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return nil, nil
		}
		listing := make(map[string]bool, len(entries))
		for _, entry := range entries {
			info, err := os.Stat(filepath.Join(dir, entry.Name()))
			listing[entry.Name()] = err == nil && info.IsDir()
		}
		return listing, err
	})
}

// Names returns the sorted names of the entries in dir.
func (f *Folders) Names(dir string) ([]string, error) {
	entries, err := f.List(dir)
	return slices.Sorted(maps.Keys(entries)), err
}

// Find descends from dir through names, and returns the path that it reaches, or "" if one of the names does not exist.
func (f *Folders) Find(dir string, names ...string) (path string, isDir bool, err error) {
	for _, name := range names {
		entries, err := f.List(dir)
		var exists bool
		isDir, exists = entries[name]
		if !exists {
			return "", false, err
		}
		dir = filepath.Join(dir, name)
	}
	return dir, isDir, nil
}

// FindOne returns the path of the file in dir that has the given base name and one of the extensions, or "".
// Two such files are an error, because one of them would be ignored.
func (f *Folders) FindOne(dir, name string, extensions ...string) (found string, _ error) {
	for _, extension := range extensions {
		path, _, err := f.Find(dir, name+extension)
		switch {
		case err != nil:
			return "", err
		case path != "" && found != "":
			return "", fmt.Errorf("%s and %s both exist; keep one", found, path)
		case path != "":
			found = path
		}
	}
	return found, nil
}
