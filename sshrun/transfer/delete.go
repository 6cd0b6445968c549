package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/pkg/sftp"
)

// deleteExtraneous deletes the remote paths that the upload lacks. It runs after everything else has been copied.
// A file that replaces a folder is uploaded under a temporary name first, so that a failed upload deletes nothing.
func (u *uploader) deleteExtraneous(ctx context.Context) error {
	var extraneous []*remotePath
	err := u.files.withClient(ctx, func(client *sftp.Client) (err error) {
		extraneous, err = u.differ.findExtraneous(ctx, client, u.blocked)
		return err
	})
	if err != nil {
		return err
	}
	return u.files.replace(ctx, u.newReplacements(u.blocked), func() error {
		return u.files.withClient(ctx, func(client *sftp.Client) error { return u.removeAll(ctx, client, extraneous) })
	})
}

// removeAll removes the files and links first, and then the folders, deepest first.
func (u *uploader) removeAll(ctx context.Context, client *sftp.Client, paths []*remotePath) error {
	if err := u.makeParentsWritable(ctx, client, paths); err != nil {
		return err
	}
	folders, leaves := partition(paths, (*remotePath).isFolder)
	levels := append(groupByDepth(folders), leaves)
	for _, level := range slices.Backward(levels) {
		if err := forEach(ctx, level, func(p *remotePath) error { return u.remove(client, p) }); err != nil {
			return err
		}
	}
	return restoreKeptFolders(ctx, client, paths)
}

func (u *uploader) remove(client *sftp.Client, p *remotePath) error {
	remove := client.Remove
	if p.isFolder() {
		remove = client.RemoveDirectory
	}
	switch err := remove(p.path); {
	case err == nil:
		u.counter.addRemoved()
	case !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("deleting %w", pathError(p.path, err))
	}
	return nil
}

// restoreKeptFolders undoes makeParentsWritable for the extraneous folders that were kept because they contain an
// excluded path. finishFolders does not cover these folders, since they are not part of the upload.
func restoreKeptFolders(ctx context.Context, client *sftp.Client, removed []*remotePath) error {
	madeWritable := map[*remotePath]bool{}
	for _, p := range removed {
		if folder := p.parent; folder.local == nil && !ownerHasFullAccess(folder.info) {
			madeWritable[folder] = true
		}
	}
	for _, p := range removed {
		delete(madeWritable, p)
	}
	return forEach(ctx, slices.Collect(maps.Keys(madeWritable)), func(p *remotePath) error {
		return pathError(p.path, client.Chmod(p.path, p.mode()))
	})
}
