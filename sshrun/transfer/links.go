package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/pkg/sftp"
)

// mostLinks is the most symbolic links that one path may lead through, as in Linux.
const mostLinks = 40

// checkLinks returns an error if resolving a remote path would follow a link that another account may have planted.
//
// Whoever can write to the destination's folder could otherwise make work under sudo overwrite /etc/shadow.
// A link is followed only if it belongs to root, to the working user, or to the owner of what it leads to.
func (f *Files) checkLinks(ctx context.Context, client *sftp.Client, remote string) error {
	c := linkCheck{files: f, client: client}
	return c.walk(ctx, "", remote)
}

// A linkCheck is one call of checkLinks.
type linkCheck struct {
	files  *Files
	client *sftp.Client
	links  int
}

// walk checks each element of relative, which starts in the folder dir. dir is "", or ends with a slash.
// It looks at all the elements at once, so that a path with no link costs one round trip.
func (c *linkCheck) walk(ctx context.Context, dir, relative string) error {
	var paths []string
	for end := 1; end <= len(relative); end++ {
		if relative[end-1] != '/' && (end == len(relative) || relative[end] == '/') {
			paths = append(paths, dir+relative[:end])
		}
	}
	infos := make([]fs.FileInfo, len(paths))
	err := each(ctx, indexes(paths), func(i int) error {
		infos[i], _ = c.client.Lstat(paths[i]) // what cannot be looked at cannot be passed through either
		return nil
	})
	for i, info := range infos {
		if err == nil && isLink(info) {
			err = c.checkLink(ctx, paths[i], ownerOf(info))
		}
	}
	return err
}

func (c *linkCheck) checkLink(ctx context.Context, link string, owner uint32) error {
	c.links++
	if c.links > mostLinks {
		return fmt.Errorf("%s: too many symbolic links", link)
	}
	target, err := c.client.ReadLink(link)
	if err != nil {
		return pathError(link, err)
	}
	dir, _ := path.Split(link)
	if path.IsAbs(target) {
		dir = ""
	}
	if owner != 0 && !c.owns(owner, dir+target) && !c.isWorkingUser(owner) {
		return fmt.Errorf(
			"%s is a link that user %d made to %s, which is not theirs, so it is not followed; remove the link, or name the real path",
			link,
			owner,
			target,
		)
	}
	return c.walk(ctx, dir, target)
}

// owns reports whether a user owns what a path leads to or, if that does not exist yet, the folder that will hold it.
func (c *linkCheck) owns(user uint32, remote string) bool {
	info, err := c.client.Stat(remote)
	if errors.Is(err, fs.ErrNotExist) {
		resolved, _, _ := follow(c.client, strings.TrimRight(remote, "/"))
		dir, _ := path.Split(resolved)
		info, err = c.client.Stat(dir + ".")
	}
	return err == nil && ownerOf(info) == user
}

// isWorkingUser reports whether the SFTP server runs as a user. SFTP cannot ask that, but the
// server owns its own folder in /proc. Without /proc, a login's home folder shows it.
func (c *linkCheck) isWorkingUser(user uint32) bool {
	info, err := c.client.Stat("/proc/self")
	if err != nil && !c.files.conn.SwitchesUser(c.files.as) {
		info, err = c.client.Stat(".")
	}
	return err == nil && ownerOf(info) == user
}

func isLink(info fs.FileInfo) bool { return info != nil && info.Mode()&fs.ModeSymlink != 0 }

func ownerOf(info fs.FileInfo) uint32 { return info.Sys().(*sftp.FileStat).UID }

// stat is Stat for a path that is about to be used. It refuses a link as checkLinks does.
func (f *Files) stat(ctx context.Context, client *sftp.Client, remote string) (info fs.FileInfo, err error) {
	err = together(func() error { return f.checkLinks(ctx, client, remote) }, func() (err error) {
		info, err = client.Stat(remote)
		return pathError(remote, err)
	})
	return info, err
}

// follow resolves symbolic links in the last element. Old is nil if nothing is there.
func follow(client *sftp.Client, remote string) (resolved string, old fs.FileInfo, err error) {
	for range mostLinks {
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
