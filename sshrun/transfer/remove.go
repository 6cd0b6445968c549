package transfer

import (
	"context"
	"io/fs"
	"path/filepath"

	"github.com/pkg/sftp"
)

// Lstat describes a remote path without following a final symbolic link.
// The error wraps fs.ErrNotExist if the path does not exist.
func (f *Files) Lstat(ctx context.Context, path string) (info fs.FileInfo, err error) {
	err = f.withClient(ctx, func(client *sftp.Client) error {
		info, err = client.Lstat(fromHome(path))
		return pathError(path, err)
	})
	return info, err
}

// Remove deletes a file, a link or an empty folder. The error wraps fs.ErrNotExist if the path does not exist.
func (f *Files) Remove(ctx context.Context, path string) error {
	return f.withClient(ctx, func(client *sftp.Client) error {
		dir, _ := filepath.Split(fromHome(path))
		if err := f.checkLinks(ctx, client, dir); err != nil {
			return err
		}
		return pathError(path, client.Remove(fromHome(path)))
	})
}
