package atomicfile

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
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
