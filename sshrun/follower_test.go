package sshrun

import (
	"io"
	"strings"
	"testing"
)

func TestAResumedStreamWritesEachByteOnce(t *testing.T) {
	t.Parallel()
	// Each case lists the writes on each connection.
	tests := map[string][][]string{
		"one connection":            {{"ab", "cd"}},
		"resumed within a write":    {{"a"}, {"abc", "d"}},
		"dropped while catching up": {{"abc"}, {"a"}, {"ab", "cd"}},
	}
	for name, connections := range tests {
		var got strings.Builder
		stream := resumedStream{to: &got}
		for _, writes := range connections {
			w := stream.fromStart()
			for _, text := range writes {
				_, _ = io.WriteString(w, text)
			}
		}
		if got.String() != "abcd" {
			t.Errorf("%s: got %q, want abcd", name, &got)
		}
	}
}
