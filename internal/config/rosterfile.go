package config

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/config/rosterfile"
	"github.com/cloudroster/roster/roster"
)

func (c *Config) readRosterFile(r Request) error {
	if r.RosterFile == "-" {
		digest := sha256.New()
		input := bufio.NewReader(r.Stdin)
		if _, err := input.Peek(1); err != nil {
			return errors.New("--roster-file -: nothing came on stdin; the command before the pipe may have failed")
		}
		err := c.readEntries("stdin", io.TeeReader(input, digest), r.Warn)
		c.Name.Digest = string(digest.Sum(nil))
		c.useFleetName("stdin")
		return err
	}
	file, err := os.Open(paths.Abs(r.RosterFile))
	if err != nil {
		return fmt.Errorf("--roster-file: %w", err)
	}
	defer file.Close()
	err = c.readEntries(file.Name(), file, r.Warn)
	c.useFleetName(file.Name())
	return err
}

func (c *Config) readEntries(name string, input io.Reader, warn func(string)) error {
	entries, err := rosterfile.Read(input, name, c.saltKey(filepath.Dir(name)), warn)
	c.Name.Name = name + "\x00" + c.Path
	c.Name.AsGiven = c.Name.Name
	c.Entries = append([]*roster.Entry{}, entries...) // not nil even for an empty roster: nil means the clouds
	return err
}

// saltKey returns the private key that salt-ssh would use, if it can be read.
func (c *Config) saltKey(rosterDir string) string {
	dirs := []string{c.saltPKIDir}
	if c.saltPKIDir == "" {
		dirs = nil
		// /etc/salt is tried only because it is salt-ssh's default. No config is read from there.
		for _, dir := range []string{filepath.Join(c.saltRoot, "etc/salt"), c.Dir, rosterDir, "/etc/salt"} {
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
