package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

func instance(name, account, id string) *roster.Host {
	return &roster.Host{Name: name, BareName: name, Instance: &providers.Instance{Driver: "d", Account: account, ID: id}}
}

var hosts = []*roster.Host{instance("a", "1", "i-1"), instance("b", "1", "i-2"), instance("c", "1", "i-3"), {Name: "nas"}}

func begin(t *testing.T, path string) *Journal {
	j, err := Begin(path, hosts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func check(t *testing.T, path, want string) *Run {
	t.Helper()
	run, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint("failed ", run.Failed.Names, ", lost ", run.Lost.Names); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	return run
}

func TestTheRecordIsTrueAtEveryMoment(t *testing.T) {
	path := Path(t.TempDir(), "fleet")
	j := begin(t, path)
	check(t, path, "failed [a-i-1 b-i-2 c-i-3 nas], lost []")
	j.Started(0)
	j.Started(1)
	check(t, path, "failed [c-i-3 nas], lost [a-i-1 b-i-2]")
	j.Finished(0, sshrun.OK)
	check(t, path, "failed [c-i-3 nas], lost [b-i-2]")

	// A result that arrives after Close may come from cutting the connection.
	if err := j.Close(); err != nil {
		t.Fatal(err)
	}
	j.Finished(1, sshrun.Failed)
	check(t, path, "failed [c-i-3 nas], lost [b-i-2]")
}

func TestHostsAreFoundByIdentity(t *testing.T) {
	path := Path(t.TempDir(), "fleet")
	begin(t, path)
	failed := check(t, path, "failed [a-i-1 b-i-2 c-i-3 nas], lost []").Failed
	for h, want := range map[*roster.Host]string{
		instance("renamed", "1", "i-1"): "a-i-1", instance("a", "1", "i-9"): "", instance("a", "2", "i-1"): "",
		instance("nas", "1", "i-9"): "", {Name: "nas"}: "nas", {Name: "a-i-1"}: "",
	} {
		if got := failed.Find(h); got != want {
			t.Errorf("%+v: got %q", h.Identity(), got)
		}
	}
}

func TestTheRunThatEndsLastIsTheLastRun(t *testing.T) {
	path := Path(t.TempDir(), "fleet")
	long, short := begin(t, path), begin(t, path)
	long.Started(0)
	check(t, path, "failed [a-i-1 b-i-2 c-i-3 nas], lost []")
	_, _ = short.Close(), long.Close()
	check(t, path, "failed [b-i-2 c-i-3 nas], lost [a-i-1]")
}

func TestATornLastLineIsPassedOverAndOtherDamageIsRefused(t *testing.T) {
	const header = `{"version":2,"hosts":[{"machine":"nas","name":"nas"}]}` + "\n"
	path := filepath.Join(t.TempDir(), "record")
	write := func(content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(header + `{"host":0,"status":"lost"}` + "\n" + `{"host":0,"status":"o`)
	check(t, path, "failed [], lost [nas]")
	for content, want := range map[string]string{
		"": "damaged", header + "{\n": "damaged", header + `{"host":1}` + "\n": "damaged", `{"version":99}`: "format version 99",
	} {
		write(content)
		if _, err := Read(path); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
