package transfer

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// An Upload is a local file or folder, listed once for all hosts.
type Upload struct {
	// Size is the total size of its files.
	Size int64

	options  UploadOptions
	excludes excludes
	// name is the base name of the source, or "." if only a folder's contents are copied, as for "site/.".
	name string
	// folderName is the base name of the source even if name is ".".
	folderName string
	// folders lists each folder after its parent.
	folders []*localEntry
	// leaves are the files and symbolic links.
	leaves      []*localEntry
	cachedBytes int64
}

// maxCachedBytes limits the total size of the small files that are kept in memory.
// They are cached because opening a small file costs more than sending it.
const maxCachedBytes = 32 << 20

// ListUpload lists a local file or folder. It refuses anything that is not a file, a folder or a symbolic link.
// Without Sync, it follows links to files.
func ListUpload(local string, o UploadOptions) (u *Upload, err error) {
	u = &Upload{name: filepath.Base(local), options: o}
	if u.name == ".." || u.name == "/" {
		u.name = "."
	}
	u.excludes, err = o.parseExcludes()
	if err != nil {
		return u, err
	}
	absolute, err := filepath.Abs(local)
	if err != nil {
		return u, err
	}
	u.folderName = filepath.Base(absolute)
	u.excludes = u.excludes.withOptionalPrefix(u.folderName)
	if err := u.add(&localEntry{path: local, parentIndex: noParent}); err != nil {
		return u, err
	}
	if o.Delete {
		return u, u.checkDelete(local)
	}
	return u, nil
}

// checkDelete returns an error if the Delete option cannot be used with this upload.
func (u *Upload) checkDelete(local string) error {
	switch {
	case !u.options.Sync:
		return errors.New("only a sync can delete")
	case len(u.folders) == 0:
		return fmt.Errorf("%s is not a folder, so there is nothing to delete in its copy", local)
	case u.entryCount() == 1:
		return fmt.Errorf("%s has nothing to copy, so everything in its copy would be deleted", local)
	}
	return nil
}

// Digest changes if any of the listed files is added, removed or modified.
func (u *Upload) Digest() string {
	sum := sha256.New()
	for _, e := range u.folders {
		fmt.Fprintf(sum, "%q %s\n", e.relative, e.info.Mode())
	}
	for _, e := range u.leaves {
		fmt.Fprintf(sum, "%q %s %d %d %q\n", e.relative, e.info.Mode(), e.info.Size(), e.info.ModTime().UnixNano(),
			e.linkTarget)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// ContentDigest is like Digest, but is the same for two checkouts of the same files. It reads every file.
func (u *Upload) ContentDigest() (string, error) {
	sum := sha256.New()
	for _, e := range u.folders {
		fmt.Fprintf(sum, "%q\n", e.relative)
	}
	for _, e := range u.leaves {
		isExecutable := e.info.Mode()&0o100 != 0 // the other bits depend on the umask
		fmt.Fprintf(sum, "%q %t %d %q\n", e.relative, isExecutable, e.size(), e.linkTarget)
		if _, err := io.Copy(sum, e.reader()); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:16]), nil
}

func (u *Upload) entryCount() int { return len(u.folders) + len(u.leaves) }

// isNamedFolder reports whether the upload is a folder under its own name, and not a file or a folder's contents.
func (u *Upload) isNamedFolder() bool { return len(u.folders) > 0 && u.name != "." }

// isExcluded reports whether an exclusion matches a path inside the uploaded folder.
func (u *Upload) isExcluded(relative string, isFolder bool) bool {
	return u.excludes.match(u.name, relative, isFolder)
}

// add adds an entry and everything under it, unless the entry is excluded.
func (u *Upload) add(e *localEntry) (err error) {
	e.info, err = os.Lstat(e.path)
	if err != nil {
		return err
	}
	if e.hasParent() && u.isExcluded(e.relative, e.info.IsDir()) {
		return nil
	}
	if u.entryCount() == maxEntries {
		return fmt.Errorf("%s is past the limit of %d files and folders", u.folders[0].path, maxEntries)
	}
	if e.info.Mode()&fs.ModeSymlink != 0 {
		if err := u.resolveLink(e); err != nil {
			return err
		}
	}
	switch {
	case e.info.IsDir():
		return u.addFolder(e)
	case e.isLink():
		u.leaves = append(u.leaves, e)
		return nil
	case e.info.Mode().IsRegular():
		return u.addFile(e)
	}
	return fmt.Errorf("%s is not a file or a folder; exclude it", e.path)
}

// resolveLink records the target of a link inside a synced folder, so that it is copied as a link.
// It follows any other link.
func (u *Upload) resolveLink(e *localEntry) (err error) {
	if u.options.Sync && e.hasParent() {
		e.linkTarget, err = os.Readlink(e.path)
		return err
	}
	e.info, err = os.Stat(e.path)
	if err == nil && e.info.IsDir() && e.hasParent() {
		return fmt.Errorf("%s is a link to a folder; copy that folder by itself, or keep the link with a sync", e.path)
	}
	return err
}

func (u *Upload) addFile(e *localEntry) error {
	// Opening the file now finds out that it is unreadable before any host is changed.
	f, err := os.Open(e.path)
	if err != nil {
		return err
	}
	f.Close()
	u.Size += e.size()
	if e.size() <= packetSize && u.cachedBytes+e.size() <= maxCachedBytes {
		u.cachedBytes += e.size()
		e.enableCache()
	}
	u.leaves = append(u.leaves, e)
	return nil
}

func (u *Upload) addFolder(e *localEntry) error {
	if strings.Count(e.relative, "/") >= maxFolderDepth { // a download counts the copied folder itself as a level
		return fmt.Errorf("%s is past the limit of %d levels of folders", u.folders[0].path, maxFolderDepth)
	}
	index := len(u.folders)
	u.folders = append(u.folders, e)
	children, err := os.ReadDir(e.path)
	for _, child := range children {
		e.childNames = append(e.childNames, child.Name())
		entry := &localEntry{
			path:        joinPath(e.path, child.Name()), // filepath.Join would resolve a ".." after a link wrongly
			relative:    e.relative + "/" + child.Name(),
			parentIndex: index,
		}
		if err := u.add(entry); err != nil {
			return err
		}
	}
	return err
}
