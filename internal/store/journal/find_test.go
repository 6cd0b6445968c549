package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"
)

func TestFind(t *testing.T) {
	s := newRuns(t)
	if _, err := s.Find(Last); !errors.Is(err, ErrNoRun) {
		t.Errorf("got %v", err)
	}
	begin(t, s, "bc1")
	begin(t, s, "bd2")
	begin(t, newRuns(t), "x")
	for ref, want := range map[string]string{
		"bc1":    "bc1",
		"bd":     "bd2",
		Last:     "bd2",
		"b":      "start of 2 runs",
		"x":      "no such run",
		"":       "no such run",
		"../bc1": "no such run",
	} {
		if id, err := s.Find(ref); id != want && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %q, %v", ref, id, err)
		}
	}
}

func TestPruneKeepsRecentLastAndRunningRuns(t *testing.T) {
	s := newRuns(t)
	begin(t, s, "running")
	for _, id := range []string{"old", "pinned", "recent", "newest"} {
		must(t, errors.Join(begin(t, s, id).Close(), os.Mkdir(s.Scratch(id), 0o700)))
	}
	for _, id := range []string{"running", "old", "pinned", "newest"} {
		must(t, os.Chtimes(s.files().path(id), time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	s.Prune(time.Hour, func() ([]string, error) { return []string{"pinned"}, nil })
	const want = "[newest.d newest.jsonl pinned.d pinned.jsonl pruned recent.d recent.jsonl running.jsonl]"
	left, err := fs.Glob(os.DirFS(s.Dir), "*")
	if got := fmt.Sprint(left); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}
