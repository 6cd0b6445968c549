package sshrun

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pkg/sftp"
)

// An Upload is a local file or folder, listed once for all hosts.
type Upload struct {
	// Size is the sum of its files' sizes.
	Size int64

	name    string // "." to copy a folder's contents
	entries []localEntry
}

type localEntry struct {
	path     string
	relative string // "" for the top, else with a leading slash
	info     fs.FileInfo
}

// NewUpload lists local. It follows links to files, and refuses anything else that is not a file or folder.
func NewUpload(local string) (*Upload, error) {
	u := &Upload{name: filepath.Base(local)}
	if u.name == ".." || u.name == "/" {
		u.name = "."
	}
	return u, u.add(local, "")
}

func (u *Upload) add(path, relative string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file or a folder", path)
	}
	// Opening it now finds an unreadable file before any host is changed.
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	f.Close()
	u.entries = append(u.entries, localEntry{path, relative, info})
	if !info.IsDir() {
		u.Size += info.Size()
		return nil
	}
	children, err := os.ReadDir(path)
	for _, child := range children {
		childPath := filepath.Join(path, child.Name())
		if target, _ := os.Stat(childPath); !child.IsDir() && target != nil && target.IsDir() {
			return fmt.Errorf("%s is a link to a folder; copy that folder by itself", childPath)
		}
		if err := u.add(childPath, relative+"/"+child.Name()); err != nil {
			return err
		}
	}
	return err
}

// Put copies u to remote, or into it if that is a folder, as scp does. Mode, if
// set, is given to every file; see [Content] for the rest.
func (f *Files) Put(ctx context.Context, u *Upload, remote string, mode *fs.FileMode) error {
	remote = fromHome(remote)
	err := f.do(ctx, func(client *sftp.Client) error {
		switch info, err := client.Stat(remote); {
		case err == nil && info.IsDir():
			remote = strings.TrimSuffix(remote, "/") + "/" + u.name
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return pathError(remote, err)
		case strings.HasSuffix(remote, "/") && !u.entries[0].info.IsDir():
			return fmt.Errorf("%s: the folder does not exist", remote)
		}
		return nil
	})
	if err != nil {
		return err
	}
	b := &batch{Files: f}
	defer b.discard(ctx)
	for _, e := range u.entries {
		if e.info.IsDir() {
			err = f.do(ctx, func(client *sftp.Client) error { return makeFolder(client, remote+e.relative, e.info.Mode()) })
		} else {
			err = b.addLocal(ctx, e, remote+e.relative, mode)
		}
		if err == nil && b.full() {
			err = b.commit(ctx)
		}
		if err != nil {
			return err
		}
	}
	return b.commit(ctx)
}

func makeFolder(client *sftp.Client, remote string, mode fs.FileMode) error {
	if info, err := client.Stat(remote); err == nil && info.IsDir() {
		return nil
	} else if err == nil {
		return fmt.Errorf("%s exists and is not a folder", remote)
	}
	if err := client.Mkdir(remote); err != nil {
		return pathError(remote, err)
	}
	return pathError(remote, client.Chmod(remote, mode.Perm()|0o700))
}

func (b *batch) addLocal(ctx context.Context, e localEntry, remote string, mode *fs.FileMode) error {
	local, err := os.Open(e.path)
	if err != nil {
		return err
	}
	defer local.Close()
	if err := b.add(ctx, remote, Content{Reader: local, Size: e.info.Size(), Mode: mode, NewMode: e.info.Mode().Perm()}); err != nil {
		return err
	}
	// Every host must get the same bytes, and whole ones.
	if now, err := local.Stat(); err != nil || now.Size() != e.info.Size() || !now.ModTime().Equal(e.info.ModTime()) {
		return fmt.Errorf("%s changed during the run", e.path)
	}
	return nil
}
