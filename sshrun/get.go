package sshrun

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/google/renameio/v2"
)

const maxFolderDepth = 100

// Get copies a remote file or folder into the local folder dir, which it
// creates. Each file appears whole or not at all, and nothing that the host
// sends can land outside dir. Links and special files inside a folder are
// passed over with a note. Mode, if set, is given to every file.
func (f *Files) Get(ctx context.Context, remote, dir string, mode *fs.FileMode) error {
	return f.do(ctx, func() error {
		remote = fromHome(remote)
		info, err := f.client.Stat(remote)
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
		return (&download{f, root, mode}).copy(ctx, remote, local, info)
	})
}

type download struct {
	*Files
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
	children, err := d.client.ReadDirContext(ctx, remote)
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
	from, err := d.client.Open(remote)
	if err != nil {
		return pathError(remote, err)
	}
	defer from.Close()
	permissions := renameio.WithPermissions(info.Mode().Perm()) // never setuid, and under the umask
	if d.mode != nil {
		permissions = renameio.WithStaticPermissions(*d.mode)
	}
	to, err := renameio.NewPendingFile(local, renameio.WithRoot(d.root), permissions)
	if err != nil {
		return err
	}
	defer func() { _ = to.Cleanup() }()
	if _, err := from.WriteTo(io.MultiWriter(to, meter{ctx, d.Progress})); err != nil {
		return fmt.Errorf("%s: %w", remote, err)
	}
	// The library takes a session that ends between replies for the end of the file.
	if _, err := from.Stat(); err != nil {
		return pathError(remote, err)
	}
	return to.CloseAtomicallyReplace()
}
