package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pkg/sftp"
)

// Download copies a remote file or folder into the local folder dir.
// It creates dir with mode 0700, because the host's own folders may be all that kept a file private.
// Each file appears whole or not at all, and nothing that the host sends can land outside dir.
// Links inside a folder are kept as links, and special files are skipped with a note.
//
// If remote does not exist, it is a glob. Each match then keeps its path from the first element that has a wildcard.
func (f *Files) Download(ctx context.Context, remote, dir string, o CopyOptions) (Copied, error) {
	defer beginCopy()()
	excludes, err := o.excludes()
	if err != nil {
		return Copied{}, err
	}
	d := &download{Files: f, CopyOptions: o, excludes: excludes}
	err = f.do(ctx, func(client *sftp.Client) error {
		d.sftp = client
		return d.run(ctx, fromHome(remote), dir)
	})
	return d.tally.Copied, err
}

// A download is one call of Download. The relative path of each of its places is the one under the local folder.
type download struct {
	*Files
	CopyOptions
	excludes excludes
	sftp     *sftp.Client
	root     *os.Root
	tally    tally
}

func (d *download) run(ctx context.Context, remote, dir string) error {
	tops, err := d.find(ctx, remote)
	if err != nil {
		return err
	}
	folders, leaves, err := d.walk(ctx, tops)
	if err != nil {
		return err
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(filepath.Clean(dir)), 0o777), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	d.root, err = os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer d.root.Close()
	if err := d.makeFolders(tops, folders); err != nil {
		return err
	}
	if err := eachWeighed(ctx, leaves, func(p *place) int { return fileWeight(p.old.Size()) }, d.copy); err != nil {
		return err
	}
	return d.finishFolders(folders)
}

// find returns the file or folder that remote names, or else those that it matches.
func (d *download) find(ctx context.Context, remote string) ([]*place, error) {
	info, err := d.sftp.Stat(remote)
	switch {
	case errors.Is(err, fs.ErrNotExist) && isGlob(remote):
		return d.glob(ctx, remote)
	case err != nil:
		return nil, pathError(remote, err)
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file or a folder", remote)
	}
	top := &place{path: remote, old: info}
	if name := path.Base(remote); plainElement(name) {
		top.relative = "/" + name
	}
	return []*place{top}, nil
}

// walk lists everything under some places, a level at a time. Each folder comes after the one that holds it.
func (d *download) walk(ctx context.Context, places []*place) (folders, leaves []*place, err error) {
	for len(places) > 0 {
		level := only(places, (*place).isFolder)
		folders = append(folders, level...)
		leaves = append(leaves, only(places, d.isLeaf)...)
		places, err = d.listFolders(ctx, d.sftp, level, len(folders)+len(leaves))
		if err != nil {
			return nil, nil, err
		}
		places = only(places, func(p *place) bool { return !d.excluded(p) })
	}
	return folders, leaves, nil
}

// excluded tests the path inside the folder that p was found in, or for a glob's
// own match, its path from the wildcard on.
func (d *download) excluded(p *place) bool {
	top := p
	for top.parent != nil {
		top = top.parent
	}
	return d.excludes.match(".", p.relative, p.isFolder()) ||
		p != top && d.excludes.match(".", strings.TrimPrefix(p.relative, top.relative), p.isFolder())
}

// isLeaf reports whether p is a file or link to copy. It notes what is skipped.
func (d *download) isLeaf(p *place) bool {
	kind := p.old.Mode().Type()
	leaf := kind == 0 || kind == fs.ModeSymlink
	if !leaf && !p.isFolder() {
		d.conn.Note("%s is skipped: it is not a file or a folder", p.path)
	}
	return leaf
}
