package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/sandbox"
)

// startDemo serves the demo fleet, and points the whole process at a temporary
// home. That is what keeps the SDKs and the SSH code off the user's own files.
func (a *app) startDemo() error {
	if a.flags.config != "" || a.flags.rosterFile != "" || len(a.flags.maps) > 0 {
		return errors.New("--demo brings its own config and hosts; leave out --config, --map and --roster-file")
	}
	home, err := os.MkdirTemp("", "roster-demo-")
	if err != nil {
		return err
	}
	a.atExit(func() { _ = os.RemoveAll(home) })
	demo, err := sandbox.StartDemo(home)
	if err != nil {
		return err
	}
	a.atExit(demo.Close)

	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc([]string{"AWS_", "GOOGLE_", "GCE_", "CLOUDSDK_", "ROSTER_", "XDG_", "SSH_"},
			func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	// Even with --state-dir, pins stay here: the hosts have new keys each time.
	a.flags.config, a.pins = demo.ConfigDir, filepath.Join(home, "known_hosts")
	return errors.Join(err, os.Setenv("HOME", home), os.Setenv("AWS_EC2_METADATA_DISABLED", "true"), os.Setenv("GCE_METADATA_HOST", demo.Cloud.Address()))
}

func (a *app) refuseDemoSudo(sudo bool) error {
	if a.flags.demo && sudo {
		return errors.New("--sudo is refused with --demo, because it would be sudo on this machine")
	}
	return nil
}

// announceDemo is called before any login. It logs at error level, so that -q does not hide it.
func (a *app) announceDemo() {
	if a.flags.demo {
		a.log.Error("demo: commands really run on this machine, as you, in temporary folders")
	}
}
