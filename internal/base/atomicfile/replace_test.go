package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// checkFile checks the content and the mode of the file at path.
func checkFile(t *testing.T, path, wantContent string, wantMode fs.FileMode) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	if string(content) != wantContent || info.Mode() != wantMode {
		t.Errorf("%s: got %q with mode %s, want %q with mode %s", path, content, info.Mode(), wantContent, wantMode)
	}
}

func checkFolder(t *testing.T, dir string, want ...string) {
	t.Helper()
	got, err := fs.Glob(os.DirFS(dir), "*")
	must(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func TestANewFileGetsTheGivenMode(t *testing.T) {
	path := t.TempDir() + "/file"
	must(t, Replace(path, []byte("new"), 0o664))
	checkFile(t, path, "new", 0o664)
}

func TestARefusingGuardLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/file", []byte("old"), 0o600))
	errRefused := errors.New("refused")
	refuse := func(func() error) error { return errRefused }
	if err := ReplaceIf(dir+"/file", []byte("new"), 0o600, refuse); !errors.Is(err, errRefused) {
		t.Errorf("got %v, want the guard's error", err)
	}
	checkFile(t, dir+"/file", "old", 0o600)
	checkFolder(t, dir, "file")
}

func TestReplaceWithinTakesItsModeFromTheModel(t *testing.T) {
	tests := []struct{ model, want fs.FileMode }{
		{0o640, 0o640},
		{0o755, 0o644}, // never executable
		{0o400, 0o600}, // always writable by its owner
	}
	for _, test := range tests {
		dir := t.TempDir()
		must(t, os.WriteFile(dir+"/model", nil, 0o600))
		must(t, os.Chmod(dir+"/model", test.model))
		model, err := os.Stat(dir + "/model")
		must(t, err)
		must(t, ReplaceWithAccessOf(dir+"/file", []byte("new"), model))
		checkFile(t, dir+"/file", "new", test.want)
	}
}

func TestResolve(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.Symlink("new", dir+"/dangling"))
	must(t, os.Symlink(dir+"/dangling", dir+"/absolute"))
	must(t, os.Symlink("loop", dir+"/loop"))
	tests := []struct{ name, want string }{
		{"new", dir + "/new"},
		{"dangling", dir + "/new"},
		{"absolute", dir + "/new"},
		{"loop", dir + "/loop: too many symbolic links"},
		{"missing/file", "cannot write " + dir + "/missing/file: no such file or directory"},
	}
	for _, test := range tests {
		got, err := Resolve(dir + "/" + test.name)
		if err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestClearTemporaryRemovesOnlyTheTemporaryFilesOfItsPath(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"roster.yaml", ".roster.yaml1", ".roster.yaml1234567890", ".other1234567890"} {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	ClearTemporary(dir + "/roster.yaml")
	checkFolder(t, dir, ".other1234567890", ".roster.yaml1", "roster.yaml")
}
