package capped

import "unicode/utf8"

// A Tail keeps the last Limit bytes written to it.
type Tail struct {
	Limit     int
	Truncated bool
	buf       []byte
}

func (t *Tail) Write(b []byte) (int, error) {
	t.Truncated = t.Truncated || len(t.buf)+len(b) > t.Limit
	t.buf = append(t.buf, b[max(len(b)-t.Limit, 0):]...)
	if len(t.buf) > 2*t.Limit { // not at every write, which would copy the whole tail each time
		t.buf = append(t.buf[:0], t.buf[len(t.buf)-t.Limit:]...)
	}
	return len(b), nil
}

// Bytes returns the tail, without any character that the cut has split.
func (t *Tail) Bytes() []byte {
	b := t.buf[max(len(t.buf)-t.Limit, 0):]
	for i := 1; t.Truncated && i < utf8.UTFMax && len(b) > 0 && !utf8.RuneStart(b[0]); i++ {
		b = b[1:]
	}
	return b
}
