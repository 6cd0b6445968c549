package sshrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strings"

	"github.com/pkg/sftp"
)

const maxFolderDepth = 100

// Get copies a remote file or folder into the local folder dir, which it
// creates. Each file appears whole or not at all, and nothing that the host
// sends can land outside dir. Links and special files inside a folder are
// passed over with a note. Mode, if set, is given to every file.
func (f *Files) Get(ctx context.Context, remote, dir string, mode *fs.FileMode) error {
	return f.do(ctx, func(client *sftp.Client) error {
		remote = fromHome(remote)
		info, err := client.Stat(remote)
		if err != nil {
			return pathError(remote, err)
		}
		if !info.IsDir() && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a file or a folder", remote)
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer root.Close()
		local := path.Base(remote)
		if !plainElement(local) {
			local = "."
		}
		return (&download{f, client, root, mode}).copy(ctx, remote, local, info)
	})
}

type download struct {
	*Files
	sftp *sftp.Client
	root *os.Root
	mode *fs.FileMode
}

func plainElement(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}

func (d *download) copy(ctx context.Context, remote, local string, info fs.FileInfo) error {
	switch {
	case info.Mode().IsRegular():
		return d.copyFile(ctx, remote, local, info)
	case !info.IsDir():
		d.conn.Note("%s is passed over: it is not a file or a folder", remote)
		return nil
	case strings.Count(local, "/") > maxFolderDepth:
		return fmt.Errorf("%s is past the limit of %d levels", remote, maxFolderDepth)
	}
	children, err := d.sftp.ReadDirContext(ctx, remote)
	if err != nil {
		return pathError(remote, err)
	}
	if err := d.root.MkdirAll(local, info.Mode().Perm()|0o700); err != nil {
		return err
	}
	for _, child := range children {
		if !plainElement(child.Name()) {
			return fmt.Errorf("%s: the host sent the file name %q", remote, child.Name())
		}
		if err := d.copy(ctx, strings.TrimSuffix(remote, "/")+"/"+child.Name(), path.Join(local, child.Name()), child); err != nil {
			return err
		}
	}
	return nil
}

func (d *download) copyFile(ctx context.Context, remote, local string, info fs.FileInfo) error {
	from, err := d.sftp.Open(remote)
	if err != nil {
		return pathError(remote, err)
	}
	defer from.Close()
	// The temporary name does not grow with the real one, which may already be as long as a name can be.
	temporary := path.Join(path.Dir(local), temporaryName())
	to, err := d.root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, *cmp.Or(d.mode, new(info.Mode()))&fs.ModePerm) // under the umask
	if err != nil {
		return err
	}
	defer func() { _, _ = to.Close(), d.root.Remove(temporary) }()
	if err := copyPrefix(io.MultiWriter(to, meter{ctx, d.Progress}), from, info.Size()); err != nil {
		return pathError(remote, err)
	}
	if d.mode != nil {
		err = to.Chmod(*d.mode)
	}
	if err := errors.Join(err, to.Sync(), to.Close()); err != nil {
		return err
	}
	return d.root.Rename(temporary, local)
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
