package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

type note struct {
	Header
	Text string `json:"text"`
}

func (*note) FormatVersion() int { return 3 }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARecordIsReadOnlyInItsOwnVersion(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "note.json")
	if found, err := Read(path, new(note)); found || err != nil {
		t.Errorf("a missing record: got %v, %v", found, err)
	}
	must(t, Write(path, &note{Text: "hello"}))
	var got note
	if found, err := Read(path, &got); !found || err != nil || got != (note{Header{3}, "hello"}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for content, want := range map[string]string{`{"version":4}`: "has format version 4", `{"vers`: "is damaged"} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		if _, err := Read(path, new(note)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", content, err)
		}
	}
}

func TestReplaceFollowsALinkAndKeepsTheMode(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/file", []byte("old"), 0o600))
	must(t, os.Chmod(dir+"/file", 0o640))
	must(t, os.Symlink("file", dir+"/link"))
	must(t, Replace(dir+"/link", []byte("new"), 0o600))
	content, _ := os.ReadFile(dir + "/file")
	info, _ := os.Stat(dir + "/file")
	if entries, _ := os.ReadDir(dir); string(content) != "new" || info.Mode() != 0o640 || len(entries) != 2 {
		t.Errorf("got %q with mode %s, among %v", content, info.Mode(), entries)
	}
	if err := Replace(dir, nil, 0o600); !strings.Contains(fmt.Sprint(err), "not a regular file") {
		t.Errorf("a folder: got %v", err)
	}
}

func TestALockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	unlock, err := Lock(t.Context(), path)
	must(t, err)
	impatient, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := Lock(impatient, path); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while it is held: got %v", err)
	}
	unlock()
	unlock, err = Lock(t.Context(), path)
	must(t, err)
	unlock()
}

func TestOldKeysGoByTheID(t *testing.T) {
	var old OldKeys[string]
	for _, key := range []string{"web-i-1", "before-i-1", "web-i-11", "i-1-i-2", "nas"} {
		old.Add(key, key)
	}
	for want, h := range map[string]*roster.Host{
		"web-i-1 before-i-1": {Name: "renamed", Instance: &providers.Instance{ID: "i-1"}},
		"":                   {Name: "nas", Instance: &providers.Instance{ID: "i-3"}},
		"nas":                {Name: "nas"},
	} {
		if got := old.Of(h); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%+v: got %q", h.Identity(), got)
		}
	}
}
