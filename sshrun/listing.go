package sshrun

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pkg/sftp"
)

// listFolders returns what some remote folders hold, each in order. Known is how many entries the caller already has.
func (f *Files) listFolders(ctx context.Context, client *sftp.Client, folders []*place, known int) ([]*place, error) {
	lists := make([][]*place, len(folders))
	var count atomic.Int64
	err := each(ctx, indexes(folders), func(i int) (err error) {
		lists[i], err = f.listFolder(ctx, client, folders[i])
		if err == nil && int64(known)+count.Add(int64(len(lists[i]))) > maxEntries {
			return fmt.Errorf("%s takes the copy past the limit of %d files and folders", folders[i].path, maxEntries)
		}
		return err
	})
	return slices.Concat(lists...), err
}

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
