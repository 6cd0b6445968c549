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

var errTooManyEntries = errors.New("what the host lists takes the copy past the limit of " +
	"1,000,000 files and folders, or of 256 MiB of names")

// listFolders returns the direct children of remote folders. Each folder's children are sorted by name.
// alreadyListed is the number of entries that the caller has so far, which count towards maxEntries.
func (f *Files) listFolders(
	ctx context.Context, client *sftp.Client, folders []*remotePath, alreadyListed int,
) ([]*remotePath, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	const dotEntries = 2 // most servers also list "." and ".."
	maxNames := maxEntries - alreadyListed + dotEntries*len(folders)
	removeLimit := f.listingLimits.add(maxNames, func() { cancel(errTooManyEntries) })
	defer removeLimit()
	listings := make([][]*remotePath, len(folders))
	err := forEach(ctx, indexes(folders), func(i int) (err error) {
		listings[i], err = f.listFolder(ctx, client, folders[i])
		return err
	})
	if errors.Is(context.Cause(ctx), errTooManyEntries) {
		return nil, fmt.Errorf("at %s: %w", folders[0].path, errTooManyEntries)
	}
	return slices.Concat(listings...), err
}

func (f *Files) listFolder(ctx context.Context, client *sftp.Client, folder *remotePath) ([]*remotePath, error) {
	if folder.depth() > maxFolderDepth {
		return nil, fmt.Errorf("%s is past the limit of %d levels", folder.path, maxFolderDepth)
	}
	var infos []fs.FileInfo
	readDir := func() (err error) {
		infos, err = client.ReadDirContext(ctx, folder.path) // this opens the handle and also closes it
		return err
	}
	if err := f.withHandle(ctx, readDir, func() error { return nil }); err != nil {
		return nil, pathError(folder.path, err)
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	var children []*remotePath
	for _, info := range infos {
		if !isPlainName(info.Name()) {
			return nil, fmt.Errorf("%s: the host sent the file name %q", folder.path, info.Name())
		}
		children = append(children, &remotePath{
			path:     joinPath(folder.path, info.Name()),
			relative: folder.relative + "/" + info.Name(),
			info:     info,
			parent:   folder,
		})
	}
	return children, nil
}

// isPlainName reports whether name is a single path element that stays inside its folder.
func isPlainName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}

// joinPath is like path.Join, but does not clean the path, because only the file system knows what ".." means
// after a link.
func joinPath(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }
