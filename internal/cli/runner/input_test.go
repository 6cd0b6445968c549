package runner

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
)

func TestEachHostReadsAllOfASpoolThatLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	s, err := newSpool(t.Context(), strings.NewReader("input"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if got, err := io.ReadAll(io.MultiReader(s.Reader(), s.Reader())); string(got) != "inputinput" {
		t.Errorf("got %q, %v", got, err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestReadingEndlessInputCanBeCancelled(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := newSpool(ctx, r); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
