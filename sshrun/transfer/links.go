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

// maxLinks is the most symbolic links that one path may lead through, as in Linux.
const maxLinks = 40

// checkLinks returns an error if resolving a remote path would follow a link that another account may have planted.
//
// Without this check, anyone who can write to the destination's folder could make a copy under sudo overwrite
// /etc/shadow. A link is followed only if it belongs to root, to the user that the SFTP server runs as, or to the
// owner of its target.
func (f *Files) checkLinks(ctx context.Context, client *sftp.Client, remote string) error {
	c := linkChecker{files: f, client: client}
	return c.checkPath(ctx, "", remote)
}

// A linkChecker follows one remote path as the host would, and checks the links on the way.
type linkChecker struct {
	files  *Files
	client *sftp.Client
	// realPath is how far the checker has come, as a path without links.
	// It is relative to the home folder unless it starts with a slash.
	realPath string
	// links are the real paths of the links that it has followed.
	links []string
}

// checkPath checks each element of relative, which is resolved from dir. dir is "", or ends with a slash.
// All the elements are checked concurrently, so that a path without links costs one round trip.
func (c *linkChecker) checkPath(ctx context.Context, dir, relative string) error {
	prefixes := prefixesOf(relative)
	infos := make([]fs.FileInfo, len(prefixes))
	err := forEach(ctx, indexes(prefixes), func(i int) error {
		infos[i], _ = c.client.Lstat(dir + prefixes[i]) // if Lstat fails, the path cannot be traversed either
		return nil
	})
	if err != nil {
		return err
	}
	if path.IsAbs(relative) {
		c.realPath = "/"
	}
	for i, info := range infos {
		next := path.Join(c.realPath, path.Base(prefixes[i]))
		if !isLink(info) {
			c.realPath = next
			continue
		}
		c.links = append(c.links, next)
		if err := c.checkLink(ctx, dir+prefixes[i], ownerOf(info)); err != nil {
			return err
		}
	}
	return nil
}

// prefixesOf returns "a", "a/b" and "a/b/c" for "a/b/c".
func prefixesOf(remote string) (prefixes []string) {
	for end := 1; end <= len(remote); end++ {
		endsElement := remote[end-1] != '/' && (end == len(remote) || remote[end] == '/')
		if endsElement {
			prefixes = append(prefixes, remote[:end])
		}
	}
	return prefixes
}

func (c *linkChecker) checkLink(ctx context.Context, link string, owner uint32) error {
	if len(c.links) > maxLinks {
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
	const rootUID = 0
	trusted := owner == rootUID || c.owns(owner, dir+target) || c.serverRunsAs(owner)
	if !trusted {
		return fmt.Errorf("%s is a link that user %d made to %s, which is not theirs, so it is not followed; "+
			"remove the link, or name the real path", link, owner, target)
	}
	return c.checkPath(ctx, dir, target)
}

// owns reports whether a user owns the file that a path resolves to.
// If the file does not exist yet, it reports whether the user owns the folder that will contain the file.
func (c *linkChecker) owns(uid uint32, remote string) bool {
	info, err := c.client.Stat(remote)
	if errors.Is(err, fs.ErrNotExist) {
		resolved, _, _ := resolveFile(c.client, strings.TrimRight(remote, "/"))
		dir, _ := path.Split(resolved)
		info, err = c.client.Stat(dir + ".")
	}
	return err == nil && ownerOf(info) == uid
}

// serverRunsAs reports whether the SFTP server runs as a user. SFTP has no request for this, but the server owns
// /proc/self. On a host without /proc, the owner of the home folder is used, unless the user was switched after login.
func (c *linkChecker) serverRunsAs(uid uint32) bool {
	info, err := c.client.Stat("/proc/self")
	if err != nil && !c.files.conn.SwitchesUser(c.files.as) {
		info, err = c.client.Stat(".")
	}
	return err == nil && ownerOf(info) == uid
}

func isLink(info fs.FileInfo) bool { return info != nil && info.Mode()&fs.ModeSymlink != 0 }

func ownerOf(info fs.FileInfo) uint32 { return info.Sys().(*sftp.FileStat).UID }

// safeStat combines Stat with checkLinks, for a path that is about to be used.
func (f *Files) safeStat(ctx context.Context, client *sftp.Client, remote string) (info fs.FileInfo, err error) {
	checkLinks := func() error { return f.checkLinks(ctx, client, remote) }
	stat := func() (err error) {
		info, err = client.Stat(remote)
		return pathError(remote, err)
	}
	err = concurrently(checkLinks, stat)
	return info, err
}

// resolveFile follows symbolic links in the last element of a path, until it reaches a regular file.
// info is nil if nothing exists at the resolved path.
func resolveFile(client *sftp.Client, remote string) (resolved string, info fs.FileInfo, err error) {
	for range maxLinks {
		info, err := client.Lstat(remote)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return remote, nil, nil
		case err != nil:
			return "", nil, pathError(remote, err)
		case info.Mode().IsRegular():
			return remote, info, nil
		case !isLink(info):
			return "", nil, fmt.Errorf("%s exists and is not a regular file", remote)
		}
		target, err := client.ReadLink(remote)
		if err != nil {
			return "", nil, pathError(remote, err)
		}
		// path.Join would be wrong here, because only the host knows what ".." means after a link.
		if dir, _ := path.Split(remote); !path.IsAbs(target) {
			target = dir + target
		}
		remote = target
	}
	return "", nil, fmt.Errorf("%s: too many symbolic links", remote)
}
