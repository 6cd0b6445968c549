package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/pkg/sftp"
)

// listFolders returns what some remote folders hold, each in order. Known is how many entries the caller already has.
func (f *Files) listFolders(ctx context.Context, client *sftp.Client, folders []*place, known int) ([]*place, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	const dots = 2 // most servers list "." and ".." too
	defer f.listings.watch(maxEntries-known+dots*len(folders), func() { cancel(errTooManyEntries) })()
	lists := make([][]*place, len(folders))
	err := each(ctx, indexes(folders), func(i int) (err error) {
		lists[i], err = f.listFolder(ctx, client, folders[i])
		return err
	})
	if errors.Is(context.Cause(ctx), errTooManyEntries) {
		return nil, fmt.Errorf("at %s: %w", folders[0].path, errTooManyEntries)
	}
	return slices.Concat(lists...), err
}

var errTooManyEntries = errors.New("what the host lists takes the copy past the limit of 1,000,000 files and folders, or of 256 MiB of names")

func (f *Files) listFolder(ctx context.Context, client *sftp.Client, folder *place) (children []*place, err error) {
	if folder.depth() > maxFolderDepth {
		return nil, fmt.Errorf("%s is past the limit of %d levels", folder.path, maxFolderDepth)
	}
	var infos []fs.FileInfo
	err = f.withHandle(ctx, func() (err error) {
		infos, err = client.ReadDirContext(ctx, folder.path)
		return err
	}, func() error { return nil })
	if err != nil {
		return nil, pathError(folder.path, err)
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	for _, info := range infos {
		if !plainElement(info.Name()) {
			return nil, fmt.Errorf("%s: the host sent the file name %q", folder.path, info.Name())
		}
		children = append(children, &place{path: joinPath(folder.path, info.Name()), relative: folder.relative + "/" + info.Name(), old: info, parent: folder})
	}
	return children, nil
}

func plainElement(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}

// joinPath is not path.Join, because only the file system knows what ".." means after a link.
func joinPath(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }
