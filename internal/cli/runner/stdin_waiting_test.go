package runner

import (
	"io"
	"os"
	"testing"
)

func TestWaitingLeavesAPipeUnread(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if InputIsWaiting(r) {
		t.Error("an empty pipe has data")
	}
	_, _ = w.WriteString("data")
	w.Close()
	if !InputIsWaiting(r) {
		t.Error("a written pipe has no data")
	}
	if got, _ := io.ReadAll(r); string(got) != "data" || InputIsWaiting(r) {
		t.Errorf("read %q, or the pipe has data after its end", got)
	}
}

func TestWaitingInFiles(t *testing.T) {
	for path, want := range map[string]bool{"stdin_waiting.go": true, os.DevNull: false} {
		f, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		before := InputIsWaiting(f)
		_, _ = io.Copy(io.Discard, f)
		if after := InputIsWaiting(f); before != want || after {
			t.Errorf("%s: got %t, and %t at its end", path, before, after)
		}
		f.Close()
	}
}
