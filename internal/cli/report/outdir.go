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

// clearOutDir removes the files of earlier runs from an output folder,
// so that an old "ok" cannot pass for a result of this one. Other files stay.
func clearOutDir(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		base, isStatus := strings.CutSuffix(filepath.Join(dir, entry.Name()), ".status")
		if !isStatus || !writtenByRoster(base) {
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

// writtenByRoster reports whether base+".status" is a status file that roster wrote. The file must hold a status,
// and have both output files beside it. People delete empty output files, so one is enough if the status file still
// has the mode 0600 that roster gave it.
func writtenByRoster(base string) bool {
	const longestStatus = 100
	info, err := os.Lstat(base + ".status")
	if err != nil || !info.Mode().IsRegular() || info.Size() > longestStatus {
		return false
	}
	outputs := 0
	for _, suffix := range []string{".stdout", ".stderr"} {
		if _, err := os.Lstat(base + suffix); err == nil {
			outputs++
		}
	}
	content, _ := os.ReadFile(base + ".status") // a file that cannot be read is not roster's
	hasOutputs := outputs == 2 || (outputs == 1 && info.Mode().Perm() == 0o600)
	return statusLine.Match(content) && hasOutputs
}
