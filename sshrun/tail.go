package sshrun

import (
	"bytes"
	"cmp"
	"strings"
	"sync"
)

// A tail keeps the end of what is written to it, for an error message.
type tail struct {
	// keep is in bytes. Zero is 1,000.
	keep int
	mu   sync.Mutex
	buf  []byte
}

func (t *tail) Write(p []byte) (int, error) {
	keep := cmp.Or(t.keep, 1000)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buf = append(t.buf, p[max(len(p)-keep, 0):]...)
	t.buf = t.buf[max(len(t.buf)-keep, 0):]
	return len(p), nil
}

func (t *tail) cutSuffix(suffix string) (found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buf, found = bytes.CutSuffix(t.buf, []byte(suffix))
	return found
}

// String returns the text on one line.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(strings.Fields(string(t.buf)), " ")
}

// raw returns the text as it came.
func (t *tail) raw() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.buf)
}
