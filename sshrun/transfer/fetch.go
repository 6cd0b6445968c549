package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"github.com/pkg/sftp"
)

// A copyFunc writes a remote file's content to a writer.
type copyFunc func(to io.Writer) error

// saveSlots limits how many small files are saved at once, and so how many local files are open.
var saveSlots = make(chan struct{}, 16)

// fetch opens a remote file, and calls use with a function that copies its content. size is the file's size when it
// was listed. A small file is read into memory and closed before use is called, so that use does not keep a local
// file open while it waits for the host.
func (f *Files) fetch(
	ctx context.Context, client *sftp.Client, remote string, size int64, use func(copyFunc) error,
) error {
	var file *sftp.File
	var content []byte
	open := func() (err error) {
		file, err = client.Open(remote)
		return err
	}
	readAndClose := func() (err error) {
		content = readSmallFile(file, size)
		if content == nil {
			err = use(func(to io.Writer) error { return copyPrefix(to, file, size) })
		}
		return cmp.Or(err, file.Close())
	}
	if err := f.withHandle(ctx, open, readAndClose); err != nil || content == nil {
		return err
	}
	saveSlots <- struct{}{}
	defer func() { <-saveSlots }()
	return use(func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	})
}

// readSmallFile reads a whole file in one round trip.
// It returns nil if the file is too large for one round trip, or does not have exactly the given size.
func readSmallFile(file *sftp.File, size int64) []byte {
	if size < 0 || size > maxBytesInFlight {
		return nil
	}
	content := make([]byte, size)
	var complete, endsAtSize bool
	readContent := func() error {
		n, err := file.ReadAt(content, 0)
		complete = n == len(content)
		return err
	}
	readPastEnd := func() error {
		n, err := file.ReadAt(make([]byte, 1), size)
		endsAtSize = n == 0 && errors.Is(err, io.EOF)
		return nil
	}
	if err := concurrently(readContent, readPastEnd); err != nil || !complete || !endsAtSize {
		return nil
	}
	return content
}

// copyPrefix copies a file that may be growing, such as a log. The copy has no gaps, and has at least size bytes.
//
// The sftp package keeps many reads in flight at fixed offsets. If one read reaches the end of the file, and the next
// is served after more data was appended, the package joins the two and drops the bytes between them. So its
// concurrent copy is stopped at the first short read, and the rest of the file is read sequentially.
func copyPrefix(to io.Writer, from *sftp.File, size int64) error {
	prefix := &prefixWriter{to: to, limit: size}
	if _, err := from.WriteTo(prefix); err != nil && !errors.Is(err, errEndOfPrefix) {
		return err
	}
	// The sftp package mistakes a session that ends between two replies for the end of the file. Stat detects this.
	current, err := from.Stat()
	if err != nil {
		return err
	}
	remaining := current.Size() - prefix.written
	switch {
	case size == 0 && current.Size() == 0: // a file in /proc has size 0, whatever it contains
		remaining = math.MaxInt64 - prefix.written
	case remaining < 0:
		return errors.New("it shrank while it was being copied")
	case remaining == 0:
		return nil
	}
	if _, err := io.Copy(to, io.NewSectionReader(from, prefix.written, remaining)); err != nil {
		return err
	}
	_, err = from.Stat()
	return err
}

var errEndOfPrefix = errors.New("the copy has gone far enough")

// A prefixWriter forwards writes, and returns errEndOfPrefix after the first write that is shorter than a packet.
// If limit is positive, it also stops once that many bytes have been written.
type prefixWriter struct {
	to      io.Writer
	limit   int64
	written int64
}

func (w *prefixWriter) Write(b []byte) (int, error) {
	n, err := w.to.Write(b)
	w.written += int64(n)
	reachedLimit := w.limit > 0 && w.written >= w.limit
	if err == nil && (n < packetSize || reachedLimit) {
		err = errEndOfPrefix
	}
	return n, err
}
