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
	s := newStore(t)
	if _, err := s.Find(Last); !errors.Is(err, ErrNoRun) {
		t.Errorf("got %v", err)
	}
	begin(t, s, "bc1")
	begin(t, s, "bd2")
	begin(t, newStore(t), "x")
	for word, want := range map[string]string{
		"bc1": "bc1", "bd": "bd2", Last: "bd2", "b": "start of 2 runs", "x": "no such run", "": "no such run", "../bc1": "no such run",
	} {
		if id, err := s.Find(word); id != want && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %q, %v", word, id, err)
		}
	}
}

func TestPruneKeepsRecentRunsTheLastAndThoseStillGoing(t *testing.T) {
	s := newStore(t)
	begin(t, s, "going")
	for _, id := range []string{"old", "recent", "newest"} {
		must(t, errors.Join(begin(t, s, id).Close(), os.Mkdir(s.Scratch(id), 0o700)))
	}
	for _, id := range []string{"going", "old", "newest"} {
		must(t, os.Chtimes(s.path(id), time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	s.Prune(time.Hour)
	left, err := fs.Glob(os.DirFS(s.Dir), "*")
	if got := fmt.Sprint(left); err != nil || got != "[going.jsonl newest.d newest.jsonl recent.d recent.jsonl]" {
		t.Errorf("got %s, %v", got, err)
	}
}
