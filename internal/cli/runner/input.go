package runner

import (
	"context"
	"io"
	"os"
	"strings"
)

// A spool keeps input on disk, so that each host can read all of it at its own pace.
type spool struct {
	file *os.File
	size int64
}

// newSpool reads r to its end. The file is unlinked at once, so it is not left on disk even if roster is killed.
func newSpool(ctx context.Context, r io.Reader) (*spool, error) {
	file, err := os.CreateTemp("", "roster-stdin-")
	if err != nil {
		return nil, err
	}
	s := &spool{file: file}
	copied := make(chan error, 1)
	// A read from a terminal or a pipe cannot be cancelled, so this goroutine is abandoned if ctx ends.
	go func() {
		err := os.Remove(file.Name())
		if err == nil {
			s.size, err = io.Copy(file, r)
		}
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Reader returns the input from its start.
func (s *spool) Reader() io.Reader {
	return io.NewSectionReader(s.file, 0, s.size)
}

// firstLines returns the lines in the first 64 KiB of the input.
func (s *spool) firstLines() []string {
	start, _ := io.ReadAll(io.LimitReader(s.Reader(), 64<<10)) // the work reports a file that cannot be read
	return strings.FieldsFunc(string(start), func(r rune) bool { return r == '\n' || r == '\r' })
}

// Close frees the disk space.
func (s *spool) Close() { _ = s.file.Close() }
