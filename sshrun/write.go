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

// Write replaces a file in one step, so that it appears whole or not at all. It writes
// through a symbolic link. It keeps an existing file's owner and, as far as the
// host's tools allow, its ACL and extended attributes. What it sees and cannot keep is a note.
func (f *Files) Write(ctx context.Context, remote string, c Content) error {
	b := &batch{Files: f}
	defer b.discard(ctx)
	if err := b.add(ctx, remote, c); err != nil {
		return err
	}
	return b.commit(ctx)
}

// A replacement is a file on its way to taking another's place.
type replacement struct {
	*Files
	Content
	path string
	// temporary is "" until that file exists.
	temporary string
	// old is nil if nothing is there yet.
	old fs.FileInfo
	// losses say what the old file has and the new one will not.
	losses []string
}

// stage writes the content to a temporary file beside the real one.
func (r *replacement) stage(ctx context.Context, client *sftp.Client) (err error) {
	r.path, r.old, err = follow(client, r.path)
	if err != nil {
		return err
	}
	dir, _ := path.Split(r.path)
	if r.Parents && r.old == nil && dir != "" {
		if err := client.MkdirAll(dir); err != nil {
			return pathError(dir, err)
		}
	}
	temporary := dir + temporaryName()
	file, err := client.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: the folder does not exist", r.path)
	}
	if err != nil {
		return pathError(r.path, err)
	}
	r.temporary = temporary
	return pathError(r.path, errors.Join(r.fill(ctx, file), file.Close()))
}

func temporaryName() string { return ".roster-" + rand.Text()[:12] + ".tmp" }

func (r *replacement) rename(client *sftp.Client) error {
	if _, ok := client.HasExtension("posix-rename@openssh.com"); ok {
		return pathError(r.path, client.PosixRename(r.temporary, r.path))
	}
	return pathError(r.path, client.Rename(r.temporary, r.path))
}

// follow resolves symbolic links in the last element. Old is nil if nothing is there.
func follow(client *sftp.Client, remote string) (resolved string, old fs.FileInfo, err error) {
	for range 40 {
		info, err := client.Lstat(remote)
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
		next, err := client.ReadLink(remote)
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

func (r *replacement) fill(ctx context.Context, file *sftp.File) error {
	if err := file.Chmod(0o600); err != nil {
		return err
	}
	// A LimitedReader tells the library the size, which lets it send many packets at once.
	n, err := file.ReadFrom(&io.LimitedReader{R: io.TeeReader(r.Reader, meter{ctx, r.Progress}), N: r.Size})
	if err != nil {
		return err
	}
	if n != r.Size {
		return errors.New("the local file shrank while it was being copied")
	}
	if r.old != nil && keepOwner(file, r.old) != nil {
		return fmt.Errorf("its owner cannot be kept: %w", fs.ErrPermission)
	}
	return file.Chmod(r.mode())
}

// mode returns the one that the new file must have.
func (r *replacement) mode() fs.FileMode {
	switch {
	case r.Mode != nil:
		return *r.Mode
	case r.old != nil:
		return r.old.Mode() & ModeBits
	}
	return r.NewMode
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
