package capped

import (
	"bytes"
	"cmp"
	"strings"
	"sync"
)

// A Message keeps the end of what a program prints, for an error message. It is safe for concurrent use.
type Message struct {
	// Limit is the number of bytes to keep. Zero means 1,000.
	Limit int

	mu   sync.Mutex
	tail Tail
}

func (m *Message) Write(b []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tail.Limit = cmp.Or(m.Limit, 1000)
	return m.tail.Write(b)
}

// CutSuffix removes suffix from the end of the text, and reports whether it was there.
func (m *Message) CutSuffix(suffix string) (found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tail.buf, found = bytes.CutSuffix(m.tail.buf, []byte(suffix))
	return found
}

// Raw returns the text as it was written.
func (m *Message) Raw() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return string(m.tail.Bytes())
}

// String returns the text on one line.
func (m *Message) String() string { return strings.Join(strings.Fields(m.Raw()), " ") }

// Reset drops the text.
func (m *Message) Reset() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tail = Tail{}
}
