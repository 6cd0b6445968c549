package transfer

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/pkg/sftp"
)

// homeFolderPattern matches the usual home folders, such as /home/ann, and their parents, such as /home.
var homeFolderPattern = regexp.MustCompile(`^(/var|/usr|/export|/private/var)?/(root|(home|Users)(/[^/]+)?)$`)

// guardDest protects a shared destination from a sync: the root folder, a home folder, or a folder like /tmp.
// Deleting extraneous files there would be a disaster, and changing the folder's mode can lock everyone out.
func (d *differ) guardDest(client *sftp.Client) error {
	dest := d.folders[0]
	if !d.upload.options.Sync || !dest.isFolder() {
		return nil
	}
	reason, err := whyShared(client, dest)
	if err != nil || reason == "" {
		return pathError(dest.path, err)
	}
	d.destIsShared = true
	if d.upload.options.Delete {
		return fmt.Errorf("nothing was copied or deleted, because %s is %s", dest.path, reason)
	}
	// In a shared folder, no file or link is replaced with a folder.
	// In /, for example, that could destroy the link /lib.
	for _, p := range d.folders {
		if p.exists() && !p.isFolder() {
			return fmt.Errorf("%s is not a folder, and is not replaced by one because %s is %s",
				p.path, dest.path, reason)
		}
	}
	return nil
}

// whyShared says what kind of shared folder dest is, for an error message. It returns "" for an ordinary folder.
func whyShared(client *sftp.Client, dest *remotePath) (string, error) {
	var resolved, home string
	var sshFolder fs.FileInfo
	resolveDest := func() (err error) {
		// Without the dot, some servers do not resolve a link in the last element.
		resolved, err = client.RealPath(joinPath(dest.path, "."))
		return err
	}
	resolveHome := func() (err error) {
		home, err = client.RealPath(".")
		return err
	}
	findSSHFolder := func() error { //nolint:unparam // concurrently takes this signature
		sshFolder, _ = client.Lstat(joinPath(dest.path, ".ssh")) // any error leaves it nil
		return nil
	}
	if err := concurrently(resolveDest, func() error { return concurrently(resolveHome, findSSHFolder) }); err != nil {
		return "", err
	}
	resolved = path.Clean(resolved)
	containsOwnHome := strings.HasPrefix(home+"/", resolved+"/")
	switch {
	case resolved == "/":
		return "the root folder", nil
	case sshFolder != nil || containsOwnHome || homeFolderPattern.MatchString(resolved):
		return "a home folder, or holds one", nil
	case isSticky(dest.info) && !isSticky(dest.local.info):
		return "shared by all users", nil
	}
	return "", nil
}

func isSticky(info fs.FileInfo) bool { return info.Mode()&fs.ModeSticky != 0 }

// CheckDestination finds the mistakes in a remote path that can be seen without connecting to a host. It refuses
// to delete in the root or home folder. It also refuses an exclusion that starts with the remote path, because
// exclusions are relative to the copied folder, so that exclusion would match nothing.
func (u *Upload) CheckDestination(remote string) error {
	dest := path.Clean(fromHome(remote))
	isRootOrHome := dest == "/" || dest == "."
	if u.options.Delete && u.name == "." && isRootOrHome {
		return fmt.Errorf("deleting is refused in %s, which is the root or a home folder", remote)
	}
	if strings.TrimPrefix(dest, "/") == u.folderName { // an exclusion may start with the copied folder's name
		return nil
	}
	for _, glob := range u.options.Exclude {
		rest, startsWithDest := strings.CutPrefix(strings.TrimPrefix(fromHome(glob), "./"), dest+"/")
		if startsWithDest && rest != "" {
			return fmt.Errorf("the exclusion %q starts with the remote path, "+
				"and exclusions start inside the copied folder; write %q", glob, "/"+rest)
		}
	}
	return nil
}
