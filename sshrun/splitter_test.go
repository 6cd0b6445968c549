package sshrun

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSplitterGivesEachStepItsOutputHoweverTheStreamIsCut(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"text", "\n", "<", ">", "<TOK", "<OTHER:1>", ":"})
	output := rapid.Map(rapid.SliceOfN(pieces, 0, 5), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(output, 1, 12).Draw(t, "outputs")
		repeats := rapid.IntRange(1, 2).Draw(t, "repeats")
		var stream string
		got := make([]bytes.Buffer, len(want))
		var done []int
		s := &stepSplitter{token: "TOKEN", onDone: func(i int) { done = append(done, i) }}
		for i, text := range want {
			s.writers = append(s.writers, &got[i])
			stream += text
			if i < len(want)-1 { // the last step fails
				stream += strings.Repeat(fmt.Sprintf("<TOKEN:%d>", i+1), repeats)
			}
		}
		for chunk := range slices.Chunk([]byte(stream), rapid.IntRange(1, 30).Draw(t, "chunk size")) {
			_, _ = s.Write(chunk)
		}
		if err := s.flush(); err != nil || len(done) != len(want)-1 || !slices.IsSorted(done) {
			t.Fatalf("got %v and the steps %v", err, done)
		}
		for i := range want {
			if got[i].String() != want[i] {
				t.Fatalf("step %d got %q, want %q", i, &got[i], want[i])
			}
		}
	})
}

func TestSplitterCountsStepsAfterAWriterHasFailed(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	s := &stepSplitter{token: "T", writers: []io.Writer{closed, closed}, onDone: func(int) {}}
	_, _ = s.Write([]byte("one<T:1>"))
	_, _ = s.Write([]byte("two<T:2>"))
	if err := s.flush(); s.done != 2 || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %d steps and %v", s.done, err)
	}
}
