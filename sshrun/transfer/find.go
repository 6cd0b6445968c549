package transfer

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pkg/sftp"

	"github.com/cloudroster/roster/internal/base/capped"
)

// A File is one remote path, as it was when it was looked up. It can be read, or changed by an [Edit].
type File struct {
	// Info is nil if nothing exists at the path.
	Info fs.FileInfo

	// name is the last element of the path that was looked up.
	name string
	// path is where an edit goes.
	path string
	// realPath is absolute, and has no links in it. links holds the real path of each link that was followed.
	realPath string
	links    []string
}

// extension returns the extension of the file's name, or "" if that is too long to add to a temporary name.
func (file *File) extension() string {
	const maxLength = 64
	if extension := path.Ext(file.name); len(extension) <= maxLength {
		return extension
	}
	return ""
}

// Find looks up a regular file, which need not exist.
// It follows symbolic links, unless another account may have planted them.
func (f *Files) Find(ctx context.Context, remote string) (*File, error) {
	remote = fromHome(remote)
	file := &File{name: path.Base(remote)}
	err := f.withClient(ctx, func(client *sftp.Client) error {
		locate := func() error { return f.locate(ctx, client, remote, file) }
		resolve := func() (err error) {
			file.path, file.Info, err = resolveFile(client, remote)
			return err
		}
		return concurrently(locate, resolve)
	})
	return file, err
}

// FindEntry is like [Files.Find] for a path of any type, and does not follow a link in the path's last element.
func (f *Files) FindEntry(ctx context.Context, remote string) (*File, error) {
	dir, name := path.Split(fromHome(remote))
	file := &File{name: name, path: dir + name}
	err := f.withClient(ctx, func(client *sftp.Client) error {
		locate := func() error { return f.locate(ctx, client, dir, file) }
		stat := func() (err error) {
			file.Info, err = nilIfMissing(client.Lstat(file.path))
			return pathError(remote, err)
		}
		return concurrently(locate, stat)
	})
	file.realPath = path.Join(file.realPath, name)
	return file, err
}

// locate checks the links in a path, and sets file.realPath and file.links.
func (f *Files) locate(ctx context.Context, client *sftp.Client, remote string, file *File) error {
	c := linkChecker{files: f, client: client}
	var home string
	findHome := func() (err error) {
		if !path.IsAbs(remote) {
			home, err = client.RealPath(".")
		}
		return pathError("~", err)
	}
	err := concurrently(func() error { return c.checkPath(ctx, "", remote) }, findHome)
	absolute := func(p string) string {
		if path.IsAbs(p) {
			return p
		}
		return path.Join(home, p)
	}
	file.realPath = absolute(c.realPath)
	for _, link := range c.links {
		file.links = append(file.links, absolute(link))
	}
	return err
}

// Affects reports whether an edit of this file would outdate what was found out about another. That is so
// if the two are the same file, if one's path leads through the other, or if this is a link on the way to the other.
func (file *File) Affects(other *File) bool {
	// Some file systems ignore case. On the others, a wrong yes costs only time.
	contains := func(dir, p string) bool { return strings.HasPrefix(strings.ToLower(p)+"/", strings.ToLower(dir)+"/") }
	return contains(file.realPath, other.realPath) ||
		contains(other.realPath, file.realPath) ||
		slices.ContainsFunc(other.links, func(link string) bool { return strings.EqualFold(link, file.realPath) })
}

// Read returns the content of a file that exists, truncated to limit bytes.
func (f *Files) Read(ctx context.Context, file *File, limit int) ([]byte, error) {
	buffer := &capped.Strict{Limit: limit}
	err := f.withClient(ctx, func(client *sftp.Client) error {
		err := f.fetch(ctx, client, file.path, file.Info.Size(), func(copyTo copyFunc) error { return copyTo(buffer) })
		if errors.Is(err, capped.ErrFull) {
			return nil
		}
		return pathError(file.path, err)
	})
	return buffer.Bytes, err
}
