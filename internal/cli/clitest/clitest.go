// Package clitest runs roster's commands inside a test process, and checks what they print.
//
// It imports package cli, and so every command package. Use it from an external test package, such as jobs_test.
package clitest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/cli"
	"github.com/cloudroster/roster/providers"
)

// A Roster is the program, with one cloud driver.
type Roster struct {
	Driver providers.Driver
	// Config and StateDir, if set, are passed to every command as --config and --state-dir.
	Config, StateDir string
	// Now is nil for the real clock.
	Now func() time.Time
}

// A Step is a command, and what it must do.
type Step struct {
	// Args are split at spaces. There is no quoting.
	Args  string
	Stdin string

	Status int
	// Stdout and Stderr are regular expressions. "" means that nothing may be printed.
	Stdout, Stderr string
}

// Anything is the pattern for a stream that a step does not check.
const Anything = ".*"

// Run runs the steps in order, and reports each one that does not do what it must.
func (r Roster) Run(t *testing.T, steps []Step) {
	t.Helper()
	for _, step := range steps {
		var stdout, stderr strings.Builder
		status := cli.Main(cli.Env{
			Args:    slices.Concat(r.globalFlags(), strings.Fields(step.Args)),
			Stdin:   fileWith(t, step.Stdin),
			Stdout:  &stdout,
			Stderr:  &stderr,
			Drivers: []providers.Driver{r.Driver},
			Now:     r.Now,
		})
		if status != step.Status || !matches(step.Stdout, stdout.String()) || !matches(step.Stderr, stderr.String()) {
			t.Errorf("roster %s\nstatus: got %d, want %d\nstdout: got %q, want %#q\nstderr: got %q, want %#q",
				step.Args, status, step.Status, &stdout, step.Stdout, &stderr, step.Stderr)
		}
	}
}

func (r Roster) globalFlags() (flags []string) {
	if r.Config != "" {
		flags = append(flags, "--config="+r.Config)
	}
	if r.StateDir != "" {
		flags = append(flags, "--state-dir="+r.StateDir)
	}
	return flags
}

func matches(pattern, text string) bool {
	if pattern == "" {
		return text == ""
	}
	return regexp.MustCompile(pattern).MatchString(text)
}

// fileWith returns an open file that holds content.
func fileWith(t *testing.T, content string) *os.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "stdin")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}
