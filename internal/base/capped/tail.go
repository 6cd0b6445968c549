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
	// Let the buffer grow to twice the limit. Trimming it at every write would copy the whole tail each time.
	if len(t.buf) > 2*t.Limit {
		t.buf = append(t.buf[:0], t.buf[len(t.buf)-t.Limit:]...)
	}
	return len(b), nil
}

// Bytes returns the tail. If truncation split a UTF-8 character, the rest of that character is dropped.
func (t *Tail) Bytes() []byte {
	b := t.buf[max(len(t.buf)-t.Limit, 0):]
	for i := 1; t.Truncated && i < utf8.UTFMax && len(b) > 0 && !utf8.RuneStart(b[0]); i++ {
		b = b[1:]
	}
	return b
}
