package console

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// A Stream is stdout or stderr. It keeps its first error, so that a command can
// print freely and learn of a full disk or a closed pipe once, at the end.
type Stream struct {
	w io.Writer
	// onError is called at the first error. If it is nil, errors are hidden from writers.
	onError func()
	muted   atomic.Bool
	// interrupted is closed at an interrupt. It may be nil.
	interrupted <-chan struct{}

	mu      sync.Mutex
	err     error
	pending []byte
}

func (s *Stream) Write(b []byte) (int, error) {
	if s.muted.Load() {
		return len(b), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && !s.muted.Load() {
		s.err = s.write(b)
		if s.err != nil && s.onError != nil {
			s.onError()
		}
	}
	if s.err != nil && s.onError != nil {
		return 0, s.err
	}
	return len(b), nil
}

// blockedWriteGrace is how long a write may block after an interrupt.
const blockedWriteGrace = 2 * time.Second

// write passes b on. If nobody reads the stream, the hosts cannot be stopped and recorded while their output waits.
// So after an interrupt it gives up on a write that blocks, and mutes the stream.
func (s *Stream) write(b []byte) error {
	if s.interrupted == nil {
		_, err := s.w.Write(b)
		return err
	}
	done := make(chan error, 1)
	s.pending = append(s.pending[:0], b...) // the caller may reuse b once the write is abandoned
	go func() {
		_, err := s.w.Write(s.pending)
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-s.interrupted:
	}
	select {
	case err := <-done:
		return err
	case <-time.After(blockedWriteGrace):
		s.muted.Store(true)
		return nil
	}
}

// Err returns the first error in writing.
func (s *Stream) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// File returns the open file that the stream writes to, or nil if it writes to something else.
func (s *Stream) File() *os.File {
	file, _ := s.w.(*os.File)
	return file
}
