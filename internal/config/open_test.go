package config

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
)

func TestFindConfigPrefersTheFlagThenTheVariable(t *testing.T) {
	home := t.TempDir()
	writeFiles(t, home, map[string]string{"roster/config.yaml": ""})
	t.Setenv("XDG_CONFIG_HOME", home)
	tests := []struct{ flag, variable, want string }{
		{"/flag", "/variable", "/flag"},
		{"", "/variable", "/variable"},
		{"", "", home + "/roster"},
	}
	for _, test := range tests {
		t.Setenv("ROSTER_CONFIG", test.variable)
		if got := findConfig(test.flag); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAFolderAndItsMainFileAreTheSameFleet(t *testing.T) {
	dir := t.TempDir()
	const hosts = "hosts: {a: {host: 192.0.2.1}}"
	writeFiles(t, dir, map[string]string{"config.yaml": hosts, "other.yaml": hosts})
	for path, want := range map[string]string{
		dir:                  dir,
		dir + "/config.yaml": dir,
		dir + "/other.yaml":  dir + "/other.yaml",
	} {
		c, err := Open(Request{Path: path, Drivers: drivers})
		if err != nil {
			t.Fatal(err)
		}
		if c.Name.Name != want {
			t.Errorf("%s: got the fleet %q, want %q", path, c.Name.Name, want)
		}
	}
}

func TestOpenNeedsASourceOfHosts(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"config.yaml": "defaults: {ssh_port: 22}"})
	tests := []struct {
		rosterFile, stdin string
		wantEntries       int
		wantErr           string
	}{
		{wantErr: "has no ec2 provider"},
		{rosterFile: "-", wantErr: "nothing came on stdin"},
		{rosterFile: "-", stdin: "a: 192.0.2.1\nb: 192.0.2.2", wantEntries: 2},
		{rosterFile: "-", stdin: "{}", wantEntries: 0},
	}
	for _, test := range tests {
		stdin := strings.NewReader(test.stdin)
		c, err := Open(Request{Path: dir, RosterFile: test.rosterFile, Stdin: stdin, Drivers: drivers})
		switch {
		case test.wantErr != "":
			if !strings.Contains(fmt.Sprint(err), test.wantErr) {
				t.Errorf("%+v: got %v", test, err)
			}
		case err != nil:
			t.Errorf("%+v: %v", test, err)
		case c.Entries == nil || len(c.Entries) != test.wantEntries: // nil would make roster query the clouds
			t.Errorf("%+v: got the entries %#v", test, c.Entries)
		}
	}
}

func TestStrictestFile(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"config.yaml": "", "config.d/a.yaml": "", "config.d/b.yaml": ""})
	modes := map[string]os.FileMode{"config.yaml": 0o644, "config.d/a.yaml": 0o640, "config.d/b.yaml": 0o604}
	for name, mode := range modes {
		if err := os.Chmod(dir+"/"+name, mode); err != nil {
			t.Fatal(err)
		}
	}
	c, err := load(dir, nil, drivers)
	if err != nil {
		t.Fatal(err)
	}
	if got := c.StrictestFile().Name(); got != "a.yaml" {
		t.Errorf("got %s", got)
	}
}

func TestAStarterLoadsAndIsNeverOverwritten(t *testing.T) {
	dir := t.TempDir()
	driver := drivers[0]
	driver.Ambient = func() bool { return true }
	driver.Suggest = func(context.Context) []providers.Suggestion {
		return []providers.Suggestion{
			{Key: "regions", Value: "eu-west-1", Comment: "or all"},
			{Key: "id", Value: "007", Example: true},
		}
	}
	if _, err := WriteStarter(t.Context(), dir, drivers); !strings.Contains(fmt.Sprint(err), "nothing was written") {
		t.Errorf("with no credentials: got %v", err)
	}
	withCredentials := []providers.Driver{driver}
	starter, err := WriteStarter(t.Context(), dir, withCredentials)
	const want = "providers:\n  ec2:\n    driver: ec2\n    regions: eu-west-1  # or all\n    # id: \"007\"\n"
	if err != nil || starter.Path != dir+"/config.yaml" || starter.Providers != want {
		t.Fatalf("got %+v, %v", starter, err)
	}
	if _, err := Open(Request{Path: dir, Drivers: drivers}); err != nil {
		t.Error(err)
	}
	if _, err := WriteStarter(t.Context(), dir, withCredentials); !strings.Contains(fmt.Sprint(err), "exists already") {
		t.Errorf("a second time: got %v", err)
	}
}
