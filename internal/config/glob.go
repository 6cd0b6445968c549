package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/paths"
)

// glob returns the files that match a pattern, which may have wildcards in its folders too.
func (l *loader) glob(dir, pattern string) []string {
	folder, name := filepath.Split(pattern)
	var files []string
	for _, folder := range matchFolders(dir, folder) {
		files = append(files, l.listFiles(folder, name)...)
	}
	return files
}

// matchFolders returns the folders that match a pattern, which is relative to dir.
func matchFolders(dir, pattern string) []string {
	if !glob.HasWildcard(pattern) {
		return []string{paths.From(dir, pattern+".")}
	}
	parentPattern, name := filepath.Split(strings.TrimRight(pattern, "/"))
	var folders []string
	for _, parent := range matchFolders(dir, parentPattern) {
		names := []string{name}
		if glob.HasWildcard(name) {
			entries, _ := os.ReadDir(parent) // Salt skips a folder that it cannot search
			names = matchingNames(entries, name)
		}
		for _, name := range names {
			folder := filepath.Join(parent, name)
			if info, err := os.Stat(folder); err == nil && info.IsDir() {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// listFiles returns the files in dir that match any of the patterns, sorted by name.
// Unlike filepath.Glob, it reports an error for a folder that it cannot read.
func (l *loader) listFiles(dir string, patterns ...string) []string {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && l.dec.Err == nil {
		l.dec.Err = err
	}
	var files []string
	for _, name := range matchingNames(slices.DeleteFunc(entries, fs.DirEntry.IsDir), patterns...) {
		files = append(files, filepath.Join(dir, name))
	}
	return files
}

// matchingNames returns the names of the entries that match any of the patterns. As in a
// shell, a name that starts with a dot is matched only by a pattern that starts with one.
func matchingNames(entries []fs.DirEntry, patterns ...string) []string {
	var globs []glob.Glob
	for _, pattern := range patterns {
		compiled, _ := glob.New(pattern) // an invalid glob matches no name
		globs = append(globs, compiled)
	}
	var names []string
	for _, entry := range entries {
		isHidden := strings.HasPrefix(entry.Name(), ".")
		matches := func(g glob.Glob) bool {
			return g.Match(entry.Name()) && (!isHidden || strings.HasPrefix(g.String(), "."))
		}
		if slices.ContainsFunc(globs, matches) {
			names = append(names, entry.Name())
		}
	}
	return names
}
