package console

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
)

// A Stream is stdout or stderr. It keeps its first error, so that a command can
// print freely and learn of a full disk or a closed pipe once, at the end.
type Stream struct {
	w io.Writer
	// onError is called at the first error. If it is nil, errors are hidden from writers.
	onError func()
	muted   atomic.Bool

	mu  sync.Mutex
	err error
}

func (s *Stream) Write(b []byte) (int, error) {
	if s.muted.Load() {
		return len(b), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		_, s.err = s.w.Write(b)
		if s.err != nil && s.onError != nil {
			s.onError()
		}
	}
	if s.err != nil && s.onError != nil {
		return 0, s.err
	}
	return len(b), nil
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
