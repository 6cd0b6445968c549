package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/pkg/sftp"

	"github.com/cloudroster/roster/internal/base/capped"
)

// A copier writes a remote file's content.
type copier func(to io.Writer) error

// savingSlots bounds the small files that are being saved at once, and so the local files that are open.
var savingSlots = make(chan struct{}, 16)

// fetch reads a remote file that was listed with some size, and calls use with a way to copy it.
// A small file is read whole and closed first, so that use holds nothing while it waits for the host.
func (f *Files) fetch(ctx context.Context, client *sftp.Client, remote string, size int64, use func(copier) error) error {
	var file *sftp.File
	var content []byte
	err := f.withHandle(ctx, func() (err error) {
		file, err = client.Open(remote)
		return err
	}, func() (err error) {
		content = readExactly(file, size)
		if content == nil {
			err = use(func(to io.Writer) error { return copyPrefix(to, file, size) })
		}
		return cmp.Or(err, file.Close())
	})
	if err != nil || content == nil {
		return err
	}
	savingSlots <- struct{}{}
	defer func() { <-savingSlots }()
	return use(func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	})
}

// readExactly reads a small file in one round trip. It returns nil unless the file has just that size.
func readExactly(file *sftp.File, size int64) []byte {
	if size < 0 || size > packetsAtOnce*packetSize {
		return nil
	}
	content := make([]byte, size)
	var got, more int
	var end error
	err := together(func() (err error) {
		got, err = file.ReadAt(content, 0)
		return err
	}, func() error {
		more, end = file.ReadAt(make([]byte, 1), size)
		return nil
	})
	if err != nil || got < len(content) || more > 0 || !errors.Is(end, io.EOF) {
		return nil
	}
	return content
}

// copyPrefix copies a file that may be growing: at least the size that it had, and with no gaps.
//
// The library keeps many reads in flight at fixed offsets. If one meets the end of the file and the
// next comes after more was appended, it joins them as if nothing lay between. So its copy is
// stopped at the first short read, and the rest is read in order.
func copyPrefix(to io.Writer, from *sftp.File, size int64) error {
	whole := &wholePackets{to: to, enough: size}
	if _, err := from.WriteTo(whole); err != nil && !errors.Is(err, errEnough) {
		return err
	}
	// The library takes a session that ends between replies for the end of the file. This call fails then.
	now, err := from.Stat()
	if err != nil {
		return err
	}
	rest := now.Size() - whole.written
	switch {
	case size == 0 && now.Size() == 0: // as for a file in /proc, whatever it holds
		rest = math.MaxInt64 - whole.written
	case rest < 0:
		return errors.New("it shrank while it was being copied")
	case rest == 0:
		return nil
	}
	if _, err := io.Copy(to, io.NewSectionReader(from, whole.written, rest)); err != nil {
		return err
	}
	_, err = from.Stat()
	return err
}

var errEnough = errors.New("the copy has gone far enough")

// wholePackets passes writes on up to the first short one, or until it has enough of a large file.
type wholePackets struct {
	to              io.Writer
	written, enough int64
}

func (w *wholePackets) Write(b []byte) (int, error) {
	n, err := w.to.Write(b)
	w.written += int64(n)
	if err == nil && (n < packetSize || w.enough > 0 && w.written >= w.enough) {
		err = errEnough
	}
	return n, err
}

// Read returns a regular file's content, cut at limit bytes, and its details.
// The error wraps fs.ErrNotExist if there is no such file.
func (f *Files) Read(ctx context.Context, path string, limit int64) (content []byte, info fs.FileInfo, err error) {
	err = f.do(ctx, func(client *sftp.Client) error {
		path := fromHome(path)
		info, err = f.stat(ctx, client, path)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
		start := &capped.Strict{Limit: int(limit)}
		err := f.fetch(ctx, client, path, info.Size(), func(copyTo copier) error { return copyTo(start) })
		content = start.Bytes
		if errors.Is(err, capped.ErrFull) {
			return nil
		}
		return pathError(path, err)
	})
	return content, info, err
}
