package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// maxIncludes bounds the files that one config includes.
const maxIncludes = 1000

// readNative reads a file in roster's own format. The file takes precedence over the files that it includes.
// chain holds the files whose includes led to this one. A file that is included twice is read only the first time.
func (l *loader) readNative(path string, chain ...string) {
	if l.dec.Err != nil || l.filesRead[realPath(path)] {
		return
	}
	l.filesRead[realPath(path)] = true
	root, err := yamlfile.LoadTagged(path, yamlfile.Tags{"!env": l.env.Resolve})
	l.dec.Err = cmp.Or(err, l.noteFile(path))
	chain = append(slices.Clip(chain), path)
	for _, node := range yamlfile.OneOrMore(root.Get("include")) {
		included := l.dec.Path(node)
		if err := l.checkInclude(included, chain); err != nil {
			l.dec.Fail(node, "%w: %s", err, strings.Join(append(chain, included), " -> "))
		}
		isNew := !l.filesRead[realPath(included)]
		l.readNative(included, chain...)
		if isNew {
			l.addDir(filepath.Dir(included))
		}
	}
	l.addNative(root)
}

// addDir makes dir the last of the config's Dirs.
func (l *loader) addDir(dir string) {
	if dir == "" {
		return
	}
	resolved := realPath(dir)
	isSame := func(other string) bool { return realPath(other) == resolved }
	l.config.Dirs = append(slices.DeleteFunc(l.config.Dirs, isSame), dir)
}

func (l *loader) checkInclude(path string, chain []string) error {
	l.includes++
	info, err := os.Stat(path)
	switch {
	case l.includes > maxIncludes:
		return fmt.Errorf("the config is past the limit of %d includes", maxIncludes)
	case errors.Is(err, fs.ErrNotExist) && strings.Contains(path, "*"):
		return errors.New("include takes no glob; name each file, or put them in config.d")
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("an included file is missing")
	case err != nil:
		return err
	case !info.Mode().IsRegular(): // reading a pipe could hang
		return errors.New("include takes plain files, and not a folder or a device")
	}
	resolved := realPath(path)
	isSameFile := func(earlier string) bool { return realPath(earlier) == resolved }
	// Only a file that has been read can be in the chain. Checking filesRead first avoids resolving every path of a
	// long chain at each include.
	if l.filesRead[resolved] && slices.ContainsFunc(chain, isSameFile) {
		return errors.New("the includes form a loop")
	}
	return nil
}

// realPath resolves symbolic links, so that a file and a link to it have the same path.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
