package transfer

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/pkg/sftp"
)

// homes matches the usual home folders, and those that hold them.
var homes = regexp.MustCompile(`^(/var|/usr|/export|/private/var)?/(root|(home|Users)(/[^/]+)?)$`)

// guardTop keeps a sync from treating the root, a home or a folder like /tmp as its own.
// Deleting in one would be a disaster, and giving it another mode can lock everyone out.
func (s *survey) guardTop(client *sftp.Client) (err error) {
	top := s.folders[0]
	o := s.upload.options
	if !o.Sync || !top.isFolder() {
		return nil
	}
	s.shared, err = whyShared(client, top)
	if s.shared != "" && o.Delete {
		return fmt.Errorf("nothing was copied or deleted, because %s is %s", top.path, s.shared)
	}
	// In a shared folder, no file or link is replaced with a folder.
	// In /, for example, that could destroy the link /lib.
	inTheWay := only(s.folders, func(p *place) bool { return p.old != nil && !p.isFolder() })
	if s.shared != "" && len(inTheWay) > 0 {
		return fmt.Errorf("%s is not a folder, and is not replaced by one because %s is %s", inTheWay[0].path, top.path, s.shared)
	}
	return pathError(top.path, err)
}

// whyShared returns "" for an ordinary folder.
func whyShared(client *sftp.Client, top *place) (why string, err error) {
	var resolved, home string
	var keys fs.FileInfo
	err = together(func() (err error) {
		// The dot is for a server that would not resolve a link at the end.
		resolved, err = client.RealPath(joinPath(top.path, "."))
		return err
	}, func() error {
		return together(func() (err error) {
			home, err = client.RealPath(".")
			return err
		}, func() error {
			keys, _ = client.Lstat(joinPath(top.path, ".ssh")) // any error leaves it nil
			return nil
		})
	})
	resolved = path.Clean(resolved)
	switch {
	case err != nil:
		return "", err
	case resolved == "/":
		return "the root folder", nil
	case keys != nil || homes.MatchString(resolved) || strings.HasPrefix(home+"/", resolved+"/"):
		return "a home folder, or holds one", nil
	case top.old.Mode()&fs.ModeSticky != 0 && top.local.info.Mode()&fs.ModeSticky == 0:
		return "shared by all users", nil
	}
	return "", nil
}

// CheckDestination reports, before any host is asked, a remote path that the upload may not delete in.
// It also reports an exclusion that starts with that path, which would exclude nothing.
func (u *Upload) CheckDestination(remote string) error {
	clean := path.Clean(fromHome(remote))
	if u.options.Delete && u.name == "." && (clean == "/" || clean == ".") {
		return fmt.Errorf("deleting is refused in %s, which is the root or a home folder", remote)
	}
	for _, glob := range u.options.Exclude {
		rest, inRemote := strings.CutPrefix(strings.TrimPrefix(fromHome(glob), "./"), clean+"/")
		if inRemote && rest != "" && strings.TrimPrefix(clean, "/") != u.folderName {
			return fmt.Errorf("the exclusion %q starts with the remote path, and exclusions start inside the copied folder; write %q", glob, "/"+rest)
		}
	}
	return nil
}
