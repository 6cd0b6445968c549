package sshrun

import (
	"io"
	"sync"
	"sync/atomic"

	"github.com/cloudroster/roster/internal/base/capped"
)

// A sink writes output to the caller's writer until it is detached.
// It never returns an error, so that a failed writer does not block the remote command.
type sink struct {
	mu sync.Mutex
	// writing is set during each Write. It can be read without waiting for mu.
	writing atomic.Bool
	w       io.Writer
	written int64
	// head is the start of the output, which is searched for login advice.
	head capped.Strict
	// err is the first error from w.
	err error
}

func (s *sink) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writing.Store(true)
	defer s.writing.Store(false)
	s.written += int64(len(b))
	s.head.Limit = maxLoginAdviceBytes
	_, _ = s.head.Write(b) // shortOutput checks whether it is full
	if s.w != nil && s.err == nil {
		_, s.err = s.w.Write(b)
	}
	return len(b), nil
}

// bytesWritten waits for any write in progress, and returns the bytes seen so far.
func (s *sink) bytesWritten() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written
}

// shortOutput returns all of the output, or "" if it is longer than maxLoginAdviceBytes.
func (s *sink) shortOutput() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.head.Full {
		return ""
	}
	return string(s.head.Bytes)
}

// detach stops writing to the caller's writer, and returns the first error from that writer.
func (s *sink) detach() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w = nil
	return s.err
}
