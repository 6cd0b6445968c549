package cli

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cloudroster/roster/internal/paths"
	"github.com/cloudroster/roster/roster/format"
)

func (a *app) readRosterFile() (err error) {
	name, file := "stdin", a.Stdin
	if a.flags.rosterFile != "-" {
		name = paths.Abs(a.flags.rosterFile)
		if file, err = os.Open(name); err != nil {
			return fmt.Errorf("--roster-file: %w", err)
		}
		defer file.Close()
	}
	digest, input := sha256.New(), bufio.NewReader(file)
	if a.flags.rosterFile == "-" {
		if _, err := input.Peek(1); err != nil {
			return errors.New("--roster-file -: nothing came on stdin; the command before the pipe may have failed")
		}
		defer func() { a.piped = string(digest.Sum(nil)) }()
	}
	a.entries, err = format.Read(io.TeeReader(input, digest), name, format.ReadOptions{SaltKey: a.saltKey(filepath.Dir(name)), Warn: a.warn})
	if err != nil {
		return err
	}
	names := map[string]bool{}
	for _, e := range a.entries {
		names[e.Provider] = true
	}
	delete(names, "")
	return a.checkProviders(slices.Sorted(maps.Keys(names)))
}

// saltKey returns the key that salt-ssh would use, if it can be read.
func (a *app) saltKey(rosterDir string) string {
	dirs := []string{a.config.SaltPKIDir}
	if a.config.SaltPKIDir == "" {
		dirs = nil
		// The last is only salt-ssh's default; no config is read from there.
		for _, dir := range []string{a.config.Dir, rosterDir, "/etc/salt"} {
			if filepath.IsAbs(dir) {
				dirs = append(dirs, filepath.Join(dir, "pki", "master"))
			}
		}
	}
	for _, dir := range dirs {
		if f, err := os.Open(filepath.Join(dir, "ssh", "salt-ssh.rsa")); err == nil {
			f.Close()
			return f.Name()
		}
	}
	return ""
}
