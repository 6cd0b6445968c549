package params

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/feature/classifier"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
)

func TestFilesFollowFilesSwitch(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web", Tags: map[string]string{"Role": "../secret"}}) // its instance id is id1
	w.Write("config.d/files.yaml", "files_switch: [id, tag.Role, os_family]")
	for _, name := range []string{
		"files/id1/by-id", "files/web/by-id",
		"files/web/by-name", "files/Debian/by-name",
		"files/Debian/by-family", "files/default/by-family",
		"files/RedHat/fallback", "files/default/fallback", "secret/fallback",
		"files/Debian/conf.d/a", "files/default/conf.d/a", "files/default/conf.d/sub/b",
	} {
		w.Write(name, "")
	}
	config := w.Config()
	store, err := New(config)
	w.Check(err)
	facts := store.InventoryFacts(w.Select(w.Open(), "web")[0], classifier.Answer{})
	facts.Read = map[string][]string{"os_family": {"Debian"}}
	for source, want := range map[string]string{
		"by-id":     "files/id1/by-id",
		"by-name":   "files/web/by-name",
		"by-family": "files/Debian/by-family",
		"fallback":  "files/default/fallback",
		"conf.d":    "files/Debian/conf.d/a files/default/conf.d/sub/b",
	} {
		files, err := store.Files(source, facts, nil)
		w.Check(err)
		var paths []string
		for _, file := range files {
			path, err := filepath.Rel(config.Dir, file.Path)
			w.Check(err)
			paths = append(paths, path)
		}
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
	_, err = store.Files("missing", facts, nil)
	if err == nil || !strings.Contains(err.Error(), "files/default/missing") {
		t.Errorf("a missing source gave %v", err)
	}
	facts.Failed = []string{"os_family"}
	if _, err := store.Files("fallback", facts, nil); err == nil || !strings.Contains(err.Error(), "os_family failed") {
		t.Errorf("a failed fact gave %v", err)
	}
}
