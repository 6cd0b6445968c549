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

// readNative reads a file in roster's own format, on top of those that it includes.
// The chain holds the files that led to it. A file that is named again keeps its first place.
func (l *loader) readNative(path string, chain ...string) {
	if l.Err != nil || l.filesRead[realPath(path)] {
		return
	}
	l.filesRead[realPath(path)] = true
	l.config.files = append(l.config.files, path)
	root, err := yamlfile.LoadTagged(path, yamlfile.Tags{"!env": l.env.Resolve})
	l.Err = cmp.Or(err, l.addSize(path))
	chain = append(slices.Clip(chain), path)
	for _, d := range yamlfile.OneOrMore(root.Get("include")) {
		included := l.Path(d)
		if err := l.checkInclude(included, chain); err != nil {
			l.Fail(d, "%w: %s", err, strings.Join(append(chain, included), " -> "))
		}
		l.readNative(included, chain...)
	}
	l.addNative(root)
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
	// Only a file that has been read can be in the chain. Asking that first keeps a long chain cheap.
	resolved := realPath(path)
	if l.filesRead[resolved] && slices.ContainsFunc(chain, func(earlier string) bool { return realPath(earlier) == resolved }) {
		return errors.New("the includes form a loop")
	}
	return nil
}

// realPath is the same for a file and a link to it.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
