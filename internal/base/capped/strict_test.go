package capped

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestStrictStopsItsWriterOnlyPastTheLimit(t *testing.T) {
	for text, full := range map[string]bool{"": false, "abc": false, "abcd": true, "abé": true} {
		s := Strict{Limit: 3}
		_, err := io.Copy(&s, iotest.OneByteReader(strings.NewReader(text)))
		if string(s.Bytes) != text[:min(len(text), 3)] || s.Full != full || errors.Is(err, ErrFull) != full {
			t.Errorf("%q: got %+v, %v", text, s, err)
		}
	}
}
