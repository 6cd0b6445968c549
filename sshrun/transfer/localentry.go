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

// A localEntry is a local file, folder or symbolic link of an upload. All hosts share it.
type localEntry struct {
	path string
	// relative is the path inside the uploaded folder, with a leading slash. It is "" for the source itself.
	relative string
	info     fs.FileInfo
	// linkTarget is set if the entry is copied as a symbolic link.
	linkTarget string
	// parentIndex is the index of the entry's parent in Upload.folders, or noParent.
	parentIndex int
	// childNames are the sorted names in a folder, including the excluded names.
	childNames []string
	// cachedContent, if set, returns the content of a small file, which is read only once for all hosts.
	cachedContent func() ([]byte, error)
}

// noParent is the parentIndex of the file or folder that the user named as the source.
const noParent = -1

func (e *localEntry) hasParent() bool { return e.parentIndex != noParent }

func (e *localEntry) isLink() bool { return e.linkTarget != "" }

// size returns the number of bytes to send.
func (e *localEntry) size() int64 {
	if e.isLink() {
		return 0
	}
	return e.info.Size()
}

// isSparse reports whether the file has holes. Only such a file gets holes on the host:
// a file whose zeros are allocated may need the space, as a swap file does.
func (e *localEntry) isSparse() bool {
	stat, ok := e.info.Sys().(*syscall.Stat_t)
	return ok && stat.Blocks*512 < stat.Size
}

// reader returns the file's content, as it was when it was listed.
func (e *localEntry) reader() io.Reader {
	const bufferSize = 16 * packetSize
	content := io.NewSectionReader(e, 0, e.size())
	if e.size() <= packetSize {
		return content
	}
	return bufio.NewReaderSize(content, int(min(e.size(), bufferSize)))
}

// enableCache makes the first read of the file keep its content in memory for all later reads.
func (e *localEntry) enableCache() {
	e.cachedContent = sync.OnceValues(func() ([]byte, error) {
		content := make([]byte, e.size())
		n, err := e.readFromDisk(content, 0)
		return content[:n], err
	})
}

func (e *localEntry) ReadAt(b []byte, offset int64) (int, error) {
	if e.cachedContent == nil {
		return e.readFromDisk(b, offset)
	}
	content, err := e.cachedContent()
	if err != nil {
		return 0, err
	}
	return bytes.NewReader(content).ReadAt(b, offset)
}

// readFromDisk opens the file again for each read, because thousands of files may be in transfer at once.
// It fails if the file has changed since it was listed, because every host must get the same, complete content.
func (e *localEntry) readFromDisk(b []byte, offset int64) (int, error) {
	f, err := os.Open(e.path)
	if err != nil {
		return 0, localError{err}
	}
	defer f.Close()
	n, err := f.ReadAt(b, offset)
	if current, err := f.Stat(); err != nil || !e.isUnchanged(current) {
		return 0, localError{fmt.Errorf("%s changed during the run", e.path)}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = localError{err}
	}
	return n, err
}

// isUnchanged reports whether the file is as it was listed.
// It also detects another file of the same size and time that has been renamed over this one.
func (e *localEntry) isUnchanged(current fs.FileInfo) bool {
	return os.SameFile(current, e.info) && current.Size() == e.info.Size() && current.ModTime().Equal(e.info.ModTime())
}
