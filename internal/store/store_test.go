package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

const testFleet = "/etc/roster"

// newStore returns an empty store for testFleet.
func newStore(t *testing.T) *Store {
	return Open(t.TempDir(), FleetName{Name: testFleet, AsGiven: testFleet})
}

func instance(name, id string) *roster.Host {
	return &roster.Host{
		Name:     name,
		BareName: name,
		Instance: &providers.Instance{Driver: "ec2", Account: "acme", ID: id},
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeRaw puts content in a slot as it is, as an earlier release or a damaged disk might have.
func writeRaw(t *testing.T, slot Slot, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(slot.Location()), 0o700))
	must(t, os.WriteFile(slot.Location(), []byte(content), 0o600))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestCheck(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	must(t, os.WriteFile(file, nil, 0o700))
	tests := []struct {
		name, stateDir string
		wantErr        bool
	}{
		{"an existing folder", dir, false},
		{"a folder that can be created", filepath.Join(dir, "new", "state"), false},
		{"a file", file, true},
		{"a path below a file", filepath.Join(file, "state"), true},
	}
	for _, tt := range tests {
		if err := Open(tt.stateDir, FleetName{}).Check(); (err != nil) != tt.wantErr {
			t.Errorf("%s: got the error %v", tt.name, err)
		}
	}
	if exists(filepath.Join(dir, "new")) {
		t.Error("Check created a folder")
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}
