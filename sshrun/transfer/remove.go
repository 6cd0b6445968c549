package transfer

import (
	"context"
	"io/fs"
	"path/filepath"

	"github.com/pkg/sftp"
)

// Lstat describes what is at a path, and does not follow a link there. The error wraps fs.ErrNotExist if nothing is.
func (f *Files) Lstat(ctx context.Context, path string) (info fs.FileInfo, err error) {
	err = f.do(ctx, func(client *sftp.Client) error {
		info, err = client.Lstat(fromHome(path))
		return pathError(path, err)
	})
	return info, err
}

// Remove deletes a file, a link or an empty folder. The error wraps fs.ErrNotExist if nothing is there.
func (f *Files) Remove(ctx context.Context, path string) error {
	return f.do(ctx, func(client *sftp.Client) error {
		dir, _ := filepath.Split(fromHome(path))
		if err := f.checkLinks(ctx, client, dir); err != nil {
			return err
		}
		return pathError(path, client.Remove(fromHome(path)))
	})
}
