package capped

import (
	"io"
	"slices"
	"testing"
)

func filled(limit int, pieces ...string) *Buffer {
	b := &Buffer{Limit: limit}
	for _, piece := range pieces {
		_, _ = io.WriteString(b, piece)
	}
	return b
}

func TestABufferKeepsWholeCharactersUpToItsLimit(t *testing.T) {
	if b := filled(4, "ab", "cd"); string(b.Bytes) != "abcd" || b.Truncated || b.Checksum() != "" {
		t.Errorf("at the limit: got %+v", b)
	}
	if b := filled(4, "ab", "東", "c"); string(b.Bytes) != "ab" || !b.Truncated {
		t.Errorf("past the limit: got %+v", b)
	}
}

func TestTheChecksumCoversWhatWasCut(t *testing.T) {
	a := filled(2, "same 1")
	b := filled(2, "sa", "me 1")
	c := filled(2, "same 2")
	if a.Checksum() != b.Checksum() || a.Checksum() == c.Checksum() {
		t.Errorf("got %q, %q and %q", a.Checksum(), b.Checksum(), c.Checksum())
	}
}

func TestTailKeepsTheEnd(t *testing.T) {
	const text = "0123456789abcdefghij"
	for size := 1; size <= len(text); size++ {
		short := Tail{Limit: 4}
		long := Tail{Limit: len(text)}
		for chunk := range slices.Chunk([]byte(text), size) {
			_, _ = io.MultiWriter(&short, &long).Write(chunk)
		}
		if string(short.Bytes()) != "ghij" || !short.Truncated || string(long.Bytes()) != text || long.Truncated {
			t.Errorf("in chunks of %d: got %+v and %+v", size, short, long)
		}
	}
}

func TestTailDropsASplitCharacter(t *testing.T) {
	for limit, want := range map[int]string{2: "", 3: "京", 4: "京", 5: "京", 6: "東京"} {
		tail := Tail{Limit: limit}
		_, _ = io.WriteString(&tail, "a東京")
		if got := string(tail.Bytes()); got != want {
			t.Errorf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}
