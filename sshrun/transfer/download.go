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

	"github.com/cloudroster/roster/internal/base/glob"
)

// Download copies a remote file or folder into the local folder dir.
// It creates dir with mode 0700, because a remote file may have been private only through its parent folders.
// Each file is written atomically, and nothing that the host sends can be written outside dir.
// Symbolic links inside a folder are copied as links, and special files are skipped with a note.
//
// If remote does not exist, it is treated as a glob. Each match keeps its path from the first element that has
// a wildcard: /var/log/*/error.log is saved as dir/nginx/error.log.
func (f *Files) Download(ctx context.Context, remote, dir string, o CopyOptions) (Copied, error) {
	defer beginCopy()()
	excludes, err := o.parseExcludes()
	if err != nil {
		return Copied{}, err
	}
	d := &downloader{files: f, options: o, excludes: excludes}
	err = f.withClient(ctx, func(client *sftp.Client) error {
		d.client = client
		return d.run(ctx, fromHome(remote), dir)
	})
	return d.counter.total(), err
}

// A downloader holds the state of one call to Download.
// In each of its remotePaths, relative is the path to save to, under the local folder.
type downloader struct {
	files    *Files
	options  CopyOptions
	excludes excludes
	client   *sftp.Client
	// root is the local folder. All writes go through it, so that none can escape the folder.
	root    *os.Root
	counter copyCounter
}

func (d *downloader) run(ctx context.Context, remote, dir string) error {
	sources, err := d.findSources(ctx, remote)
	if err != nil {
		return err
	}
	folders, leaves, err := d.walk(ctx, sources)
	if err != nil {
		return err
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if err := cmp.Or(os.MkdirAll(parent, 0o777), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	d.root, err = os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer d.root.Close()
	if err := d.makeFolders(sources, folders); err != nil {
		return err
	}
	weight := func(p *remotePath) int { return fileWeight(p.info.Size()) }
	if err := forEachWeighted(ctx, leaves, weight, d.copyLeaf); err != nil {
		return err
	}
	return d.finishFolders(folders)
}

// findSources returns the file or folder that remote names or, if there is none, the paths that it matches as a glob.
func (d *downloader) findSources(ctx context.Context, remote string) ([]*remotePath, error) {
	info, err := d.client.Stat(remote)
	switch {
	case errors.Is(err, fs.ErrNotExist) && glob.HasWildcard(remote):
		return d.glob(ctx, remote)
	case err != nil:
		return nil, pathError(remote, err)
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file or a folder", remote)
	}
	source := &remotePath{path: remote, info: info}
	if name := path.Base(remote); isPlainName(name) {
		source.relative = "/" + name
	}
	return []*remotePath{source}, nil
}

// walk lists paths and everything under them, one level at a time. Each folder comes after its parent.
// leaves are the files and links.
func (d *downloader) walk(ctx context.Context, paths []*remotePath) (folders, leaves []*remotePath, err error) {
	for len(paths) > 0 {
		level := filter(paths, (*remotePath).isFolder)
		folders = append(folders, level...)
		leaves = append(leaves, filter(paths, d.acceptLeaf)...)
		children, err := d.files.listFolders(ctx, d.client, level, len(folders)+len(leaves))
		if err != nil {
			return nil, nil, err
		}
		paths = filter(children, d.isIncluded)
	}
	return folders, leaves, nil
}

// isIncluded reports whether no exclusion matches p. Exclusions are tested against the path under the local folder,
// which for a glob starts at the first wildcard, and also against the path inside the source folder that contains p.
func (d *downloader) isIncluded(p *remotePath) bool {
	if d.excludes.match(".", p.relative, p.isFolder()) {
		return false
	}
	if p.parent == nil {
		return true
	}
	source := p.parent
	for source.parent != nil {
		source = source.parent
	}
	return !d.excludes.match(".", strings.TrimPrefix(p.relative, source.relative), p.isFolder())
}

// acceptLeaf reports whether p is a regular file or a link. It adds a note if p is a special file, which is skipped.
func (d *downloader) acceptLeaf(p *remotePath) bool {
	isLeaf := p.info.Mode().IsRegular() || p.info.Mode().Type() == fs.ModeSymlink
	if !isLeaf && !p.isFolder() {
		d.files.conn.Note("%s is skipped: it is not a file or a folder", p.path)
	}
	return isLeaf
}
