package report

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestClearOutDirRemovesOnlyRostersFiles(t *testing.T) {
	both := []string{"a.stdout", "a.stderr"}
	for name, c := range map[string]struct {
		status      string
		mode        os.FileMode
		outputs     []string
		wantRemoved bool
	}{
		"an earlier run":            {status: "failed (exit 3)\n", mode: 0o644, outputs: both, wantRemoved: true},
		"other content":             {status: "ok so far\n", mode: 0o600, outputs: both},
		"one output, roster's mode": {status: "ok\n", mode: 0o600, outputs: both[:1], wantRemoved: true},
		"one output, another mode":  {status: "ok\n", mode: 0o644, outputs: both[:1]},
		"no output":                 {status: "ok\n", mode: 0o600},
	} {
		dir := t.TempDir()
		files := append([]string{"a.status", "notes.txt"}, c.outputs...)
		for _, file := range files {
			path := filepath.Join(dir, file)
			if err := errors.Join(os.WriteFile(path, []byte(c.status), c.mode), os.Chmod(path, c.mode)); err != nil {
				t.Fatal(err)
			}
		}
		want := len(files)
		if c.wantRemoved {
			want = 1 // notes.txt
		}
		err := clearOutDir(dir)
		if left, _ := os.ReadDir(dir); err != nil || len(left) != want {
			t.Errorf("%s: got %v, and it left %v", name, err, left)
		}
	}
}
