package demo

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// enter starts a demo, and restores the environment when the test ends.
func enter(t *testing.T) *Demo {
	t.Helper()
	t.Setenv("TMPDIR", t.TempDir())
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	d, err := Enter()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}

func TestEnterHidesTheUsersEnvironment(t *testing.T) {
	hidden := []string{"AWS_PROFILE", "GOOGLE_APPLICATION_CREDENTIALS", "ROSTER_CONFIG", "SSH_AUTH_SOCK", "XDG_STATE_HOME"}
	for _, name := range hidden {
		t.Setenv(name, "the user's own")
	}
	t.Setenv("EDITOR", "vi")
	d := enter(t)

	for _, name := range hidden {
		if value, ok := os.LookupEnv(name); ok {
			t.Errorf("%s is still set to %q", name, value)
		}
	}
	for name, want := range map[string]string{
		"HOME":                      d.Home,
		"AWS_EC2_METADATA_DISABLED": "true",
		"GCE_METADATA_HOST":         d.Cloud.Address(),
		"EDITOR":                    "vi",
	} {
		if got := os.Getenv(name); got != want {
			t.Errorf("%s = %q, want %q", name, got, want)
		}
	}
}

func TestCloseKeepsHomeOnlyToResumeDurableCommand(t *testing.T) {
	tests := []struct {
		name                                   string
		resumable, hasDurableCommand, wantKept bool
	}{
		{name: "nothing to resume", resumable: true},
		{name: "not resumable", hasDurableCommand: true},
		{name: "command to resume", resumable: true, hasDurableCommand: true, wantKept: true},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			d := enter(t)
			d.Resumable = test.resumable
			if test.hasDurableCommand {
				dir := filepath.Join(d.Home, "hosts", demoFleet[0].id, ".roster-1")
				if err := os.Mkdir(dir, 0o700); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(filepath.Join(dir, "pid"), nil, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			d.Close()
			if _, err := os.Stat(d.Home); (err == nil) != test.wantKept {
				t.Errorf("after Close, Stat(Home) = %v; want Home kept: %t", err, test.wantKept)
			}
		})
	}
}
