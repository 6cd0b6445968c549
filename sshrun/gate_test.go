package sshrun

import (
	"bytes"
	"slices"
	"testing"
)

// FuzzGate checks that the work's output is all that follows the marker, whatever
// comes before it and however it is split.
func FuzzGate(f *testing.F) {
	f.Add([]byte("Welcome <"), []byte("out > <TOKEN0123456789A:out>"), uint8(1))
	f.Fuzz(func(t *testing.T, chatter, work []byte, size uint8) {
		g := newGate(As{})
		var passed bytes.Buffer
		stream := g.guard(&passed, stdoutMarker)
		work = bytes.ReplaceAll(work, []byte("TOKEN0123456789A"), []byte(g.token))
		for piece := range slices.Chunk(slices.Concat(chatter, []byte("<"+g.token+":42><"+g.token+":out>"), work), int(size)+1) {
			_, _ = stream.Write(piece)
		}
		if !closed(g.begun) || g.leader != 42 || !bytes.Equal(passed.Bytes(), work) {
			t.Errorf("got %q, with the leader %d", passed.Bytes(), g.leader)
		}
	})
}
