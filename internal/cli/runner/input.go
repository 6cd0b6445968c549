package runner

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// ReadScript reads a script. It removes the byte-order mark and CRLF line endings that a Windows editor adds,
// because no shell would run such a script.
func ReadScript(path string) ([]byte, error) {
	script, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(script)) == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	firstLine, _, _ := bytes.Cut(script, []byte("\n"))
	if bytes.HasSuffix(firstLine, []byte("\r")) {
		script = bytes.ReplaceAll(script, []byte("\r\n"), []byte("\n"))
	}
	return script, nil
}

// A Spool keeps input on disk, so that each host can read all of it at its own pace.
type Spool struct {
	file *os.File
	size int64
}

// NewSpool reads r to its end. The file is unlinked at once, so it is not left on disk even if roster is killed.
func NewSpool(ctx context.Context, r io.Reader) (*Spool, error) {
	file, err := os.CreateTemp("", "roster-stdin-")
	if err != nil {
		return nil, err
	}
	s := &Spool{file: file}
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

// Reader returns the input from its start. A nil Spool gives nil, which is no input.
func (s *Spool) Reader() io.Reader {
	if s == nil {
		return nil
	}
	return io.NewSectionReader(s.file, 0, s.size)
}

// FirstLines returns the lines in the first 64 KiB of the input. A nil Spool has none.
func (s *Spool) FirstLines() []string {
	if s == nil {
		return nil
	}
	start, _ := io.ReadAll(io.LimitReader(s.Reader(), 64<<10)) // the work reports a file that cannot be read
	return strings.FieldsFunc(string(start), func(r rune) bool { return r == '\n' || r == '\r' })
}

// Close frees the disk space.
func (s *Spool) Close() { _ = s.file.Close() }
