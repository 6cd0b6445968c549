package sshrun

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/pkg/sftp"
)

// A Content is what a remote file should become.
type Content struct {
	Reader io.Reader
	Size   int64
	// Mode, if set, is the file's mode. Otherwise an existing file keeps its own, and a new one gets NewMode.
	Mode    *fs.FileMode
	NewMode fs.FileMode
	// Parents creates missing folders.
	Parents bool
	// Prepare, if set, is given the path of the finished temporary file, just
	// before it takes the real one's place. An error leaves the real one alone.
	Prepare func(temporary string) error
}

// ModeBits are the bits of a mode that a copy sets.
const ModeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// Write replaces a file in one step, so that it appears whole or not at all. It
// keeps an existing file's owner, and writes through a symbolic link.
func (f *Files) Write(ctx context.Context, remote string, c Content) error {
	return f.do(ctx, func() error { return f.write(ctx, fromHome(remote), c) })
}

func (f *Files) write(ctx context.Context, remote string, c Content) (err error) {
	remote, old, err := f.follow(remote)
	if err != nil {
		return err
	}
	dir, _ := path.Split(remote)
	if c.Parents && old == nil && dir != "" {
		if err := f.client.MkdirAll(dir); err != nil {
			return pathError(dir, err)
		}
	}
	temporary := dir + ".roster-" + rand.Text()[:12] + ".tmp"
	file, err := f.client.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: the folder does not exist", remote)
	}
	if err != nil {
		return pathError(remote, err)
	}
	defer func() {
		if err != nil {
			_ = f.client.Remove(temporary)
		}
	}()
	if err := errors.Join(f.fill(ctx, file, c, old), file.Close()); err != nil {
		return pathError(remote, err)
	}
	if c.Prepare != nil {
		if err := c.Prepare(temporary); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if _, ok := f.client.HasExtension("posix-rename@openssh.com"); ok {
		return pathError(remote, f.client.PosixRename(temporary, remote))
	}
	return pathError(remote, f.client.Rename(temporary, remote))
}

// follow resolves symbolic links in the last element. Old is nil if nothing is there.
func (f *Files) follow(remote string) (resolved string, old fs.FileInfo, err error) {
	for range 40 {
		info, err := f.client.Lstat(remote)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return remote, nil, nil
		case err != nil:
			return "", nil, pathError(remote, err)
		case info.Mode().IsRegular():
			return remote, info, nil
		case info.Mode()&fs.ModeSymlink == 0:
			return "", nil, fmt.Errorf("%s exists and is not a regular file", remote)
		}
		next, err := f.client.ReadLink(remote)
		if err != nil {
			return "", nil, pathError(remote, err)
		}
		// Not path.Join: only the host knows what ".." means after a link.
		if dir, _ := path.Split(remote); !path.IsAbs(next) {
			next = dir + next
		}
		remote = next
	}
	return "", nil, fmt.Errorf("%s: too many symbolic links", remote)
}

func (f *Files) fill(ctx context.Context, file *sftp.File, c Content, old fs.FileInfo) error {
	if err := file.Chmod(0o600); err != nil {
		return err
	}
	// A LimitedReader tells the library the size, which lets it send many packets at once.
	n, err := file.ReadFrom(&io.LimitedReader{R: io.TeeReader(c.Reader, meter{ctx, f.Progress}), N: c.Size})
	if err != nil {
		return err
	}
	if n != c.Size {
		return errors.New("the local file shrank while it was being copied")
	}
	mode := c.NewMode
	if old != nil {
		mode = old.Mode() & ModeBits
		if keepOwner(file, old) != nil {
			return fmt.Errorf("its owner cannot be kept: %w", fs.ErrPermission)
		}
	}
	if c.Mode != nil {
		mode = *c.Mode
	}
	return file.Chmod(mode)
}

func keepOwner(file *sftp.File, old fs.FileInfo) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	have, want := info.Sys().(*sftp.FileStat), old.Sys().(*sftp.FileStat)
	if have.UID == want.UID && have.GID == want.GID {
		return nil
	}
	return file.Chown(int(want.UID), int(want.GID))
}
