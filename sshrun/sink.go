package sshrun

import (
	"io"
	"sync"
	"sync/atomic"

	"github.com/cloudroster/roster/internal/base/capped"
)

// A sink passes output on until it is detached. It never fails, so that the host is not held up.
type sink struct {
	mu      sync.Mutex
	busy    atomic.Bool
	w       io.Writer
	written int64
	start   capped.Strict
	err     error
}

func (s *sink) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy.Store(true)
	defer s.busy.Store(false)
	s.written += int64(len(b))
	s.start.Limit = maxAdviceBytes
	_, _ = s.start.Write(b) // short checks whether it is full
	if s.w != nil && s.err == nil {
		_, s.err = s.w.Write(b)
	}
	return len(b), nil
}

// settled waits for any write in progress, and returns the bytes seen so far.
func (s *sink) settled() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written
}

// short returns all that was written if that is little, and else "".
func (s *sink) short() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.start.Full {
		return ""
	}
	return string(s.start.Bytes)
}

func (s *sink) detach() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w = nil
	return s.err
}
