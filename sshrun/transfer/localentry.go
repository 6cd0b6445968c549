package transfer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

// A localEntry is a file, folder or link of an upload. All hosts share it.
type localEntry struct {
	path     string
	relative string // "" for the top, else with a leading slash
	info     fs.FileInfo
	link     string // its target
	// parent is the index of its folder, or -1.
	parent int
	// names are all that a folder holds, even those that are excluded, in order.
	names []string
	// cached, if set, reads a small file once for all hosts.
	cached func() ([]byte, error)
}

// size is the number of bytes to send.
func (e *localEntry) size() int64 {
	if e.link != "" {
		return 0
	}
	return e.info.Size()
}

// sparse reports whether the file has holes. One whose zeros take up room may need that room, as a swap file does.
func (e *localEntry) sparse() bool {
	stat, ok := e.info.Sys().(*syscall.Stat_t)
	return ok && stat.Blocks*512 < stat.Size
}

// reader returns the file's content, as it was when it was listed.
func (e *localEntry) reader() io.Reader {
	const atOnce = 16 * packetSize
	content := io.NewSectionReader(e, 0, e.size())
	if e.size() <= packetSize {
		return content
	}
	return bufio.NewReaderSize(content, int(min(e.size(), atOnce)))
}

// cache makes the first read of the file serve all the others.
func (e *localEntry) cache() {
	e.cached = sync.OnceValues(func() ([]byte, error) {
		content := make([]byte, e.size())
		n, err := e.readFile(content, 0)
		return content[:n], err
	})
}

func (e *localEntry) ReadAt(b []byte, offset int64) (int, error) {
	if e.cached == nil {
		return e.readFile(b, offset)
	}
	content, err := e.cached()
	if err != nil {
		return 0, err
	}
	return bytes.NewReader(content).ReadAt(b, offset)
}

// readFile opens the file for each read, since thousands may be on their way at once.
// It fails if the file has changed: every host must get the same bytes, and whole ones.
func (e *localEntry) readFile(b []byte, offset int64) (int, error) {
	f, err := os.Open(e.path)
	if err != nil {
		return 0, localError{err}
	}
	defer f.Close()
	n, err := f.ReadAt(b, offset)
	if now, err := f.Stat(); err != nil || !e.isUnchanged(now) {
		return 0, localError{fmt.Errorf("%s changed during the run", e.path)}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = localError{err}
	}
	return n, err
}

// isUnchanged also notices another file that has been renamed over this one, with the same size and time.
func (e *localEntry) isUnchanged(now fs.FileInfo) bool {
	return os.SameFile(now, e.info) && now.Size() == e.info.Size() && now.ModTime().Equal(e.info.ModTime())
}
