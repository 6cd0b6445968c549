package transfer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// An Upload is a local file or folder, listed once for all hosts.
type Upload struct {
	// Size is the sum of its files' sizes.
	Size int64

	options  UploadOptions
	excludes excludes
	// name is "." to copy a folder's contents. folderName is that folder's own name even then.
	name, folderName string
	// Each folder comes after the one that holds it. Leaves are the files and links.
	folders, leaves []*localEntry
	cached          int64
}

// maxCached bounds the small files that are kept in memory. Opening one costs more than sending it.
const maxCached = 32 << 20

// ListUpload lists local, and refuses anything in it that is not a file, a folder or a link.
// Without Sync it follows links to files.
func ListUpload(local string, o UploadOptions) (u *Upload, err error) {
	u = &Upload{name: filepath.Base(local), options: o}
	if u.name == ".." || u.name == "/" {
		u.name = "."
	}
	u.excludes, err = o.excludes()
	if err != nil {
		return u, err
	}
	absolute, err := filepath.Abs(local)
	if err != nil {
		return u, err
	}
	u.folderName = filepath.Base(absolute)
	u.excludes = u.excludes.alsoWithout(u.folderName)
	if err := u.add(&localEntry{path: local, parent: -1}); err != nil || !o.Delete {
		return u, err
	}
	switch {
	case !o.Sync:
		return u, errors.New("only a sync can delete")
	case len(u.folders) == 0:
		return u, fmt.Errorf("%s is not a folder, so there is nothing to delete in its copy", local)
	case len(u.folders)+len(u.leaves) == 1:
		return u, fmt.Errorf("%s has nothing to copy, so everything in its copy would be deleted", local)
	}
	return u, nil
}

// isNamedFolder reports whether the upload is a folder under its own name, and not a file or a folder's contents.
func (u *Upload) isNamedFolder() bool { return len(u.folders) > 0 && u.name != "." }

func (u *Upload) add(e *localEntry) (err error) {
	e.info, err = os.Lstat(e.path)
	if err != nil || e.parent >= 0 && u.excludes.match(u.name, e.relative, e.info.IsDir()) {
		return err
	}
	if len(u.folders)+len(u.leaves) == maxEntries {
		return fmt.Errorf("%s is past the limit of %d files and folders", u.folders[0].path, maxEntries)
	}
	if e.info.Mode()&fs.ModeSymlink != 0 {
		if err := u.readLink(e); err != nil {
			return err
		}
	}
	switch {
	case e.info.IsDir():
		return u.addFolder(e)
	case e.link != "":
	case !e.info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file or a folder; exclude it", e.path)
	default:
		// Opening it now finds an unreadable file before any host is changed.
		f, err := os.Open(e.path)
		if err != nil {
			return err
		}
		f.Close()
		u.Size += e.size()
		if e.size() <= packetSize && u.cached+e.size() <= maxCached {
			u.cached += e.size()
			e.cache()
		}
	}
	u.leaves = append(u.leaves, e)
	return nil
}

// readLink keeps a link inside a sync, and otherwise follows it.
func (u *Upload) readLink(e *localEntry) (err error) {
	if u.options.Sync && e.parent >= 0 {
		e.link, err = os.Readlink(e.path)
		return err
	}
	e.info, err = os.Stat(e.path)
	if err == nil && e.info.IsDir() && e.parent >= 0 {
		return fmt.Errorf("%s is a link to a folder; copy that folder by itself, or keep the link with a sync", e.path)
	}
	return err
}

func (u *Upload) addFolder(e *localEntry) error {
	index := len(u.folders)
	u.folders = append(u.folders, e)
	children, err := os.ReadDir(e.path)
	for _, child := range children {
		e.names = append(e.names, child.Name())
		// Not filepath.Join, which would resolve a ".." after a link wrongly.
		if err := u.add(&localEntry{path: joinPath(e.path, child.Name()), relative: e.relative + "/" + child.Name(), parent: index}); err != nil {
			return err
		}
	}
	return err
}
