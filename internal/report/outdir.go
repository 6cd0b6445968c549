package report

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// statusLine matches the whole of a status file that roster wrote.
var statusLine = regexp.MustCompile(`^(ok|failed|timeout|lost|unreachable|skipped)( \([a-z0-9 ]+\))?\n$`)

// PrepareOutDir creates an output folder. Unless the run is resumed, it removes the files of
// earlier runs there, so that an old "ok" cannot pass for a result of this one. Other files stay.
func PrepareOutDir(dir string, resumed bool) error {
	if err := os.MkdirAll(dir, 0o777); err != nil || resumed {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		base, isStatus := strings.CutSuffix(filepath.Join(dir, entry.Name()), ".status")
		if !isStatus || !isHostsOutput(base) {
			continue
		}
		for _, suffix := range []string{".status", ".stdout", ".stderr"} {
			if err := os.Remove(base + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// isHostsOutput reports whether base+".status" holds a status, and has a ".stdout" or ".stderr" beside it.
func isHostsOutput(base string) bool {
	const longestStatus = 100
	if info, err := os.Lstat(base + ".status"); err != nil || !info.Mode().IsRegular() || info.Size() > longestStatus {
		return false
	}
	content, _ := os.ReadFile(base + ".status") // a file that cannot be read is not roster's
	_, noStdout := os.Lstat(base + ".stdout")
	_, noStderr := os.Lstat(base + ".stderr")
	return statusLine.Match(content) && (noStdout == nil || noStderr == nil)
}
