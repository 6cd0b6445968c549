package transfer

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/pkg/sftp"
)

// makeParents makes the missing folders of the new files, one level at a time.
func (e *editor) makeParents(ctx context.Context) error {
	folders := map[string]*remotePath{}
	firstNeededBy := map[*remotePath]*replacement{}
	for _, r := range e.replacements() {
		dir, _ := path.Split(r.path)
		for _, prefix := range prefixesOf(dir) {
			if r.old == nil && folders[prefix] == nil {
				folders[prefix] = &remotePath{path: prefix, relative: prefix}
				firstNeededBy[folders[prefix]] = r
			}
		}
	}
	if len(folders) == 0 {
		return nil
	}
	all := slices.Collect(maps.Values(folders))
	return e.files.withClient(ctx, func(client *sftp.Client) error {
		err := forEach(ctx, all, func(p *remotePath) (err error) {
			p.info, err = nilIfMissing(client.Stat(p.path))
			if p.exists() && !p.isFolder() {
				err = errNotAFolder
			}
			return firstNeededBy[p].blame(pathError(p.path, err))
		})
		if err != nil {
			return err
		}
		e.madeFolders = filter(all, func(p *remotePath) bool { return !p.exists() })
		return forEachLevel(ctx, e.madeFolders, func(p *remotePath) error {
			return firstNeededBy[p].blame(pathError(p.path, makeFolder(client, p)))
		})
	})
}

// removeEmptyParents removes the folders that were made for files that did not get there.
func (e *editor) removeEmptyParents(ctx context.Context) {
	levels := groupByDepth(e.madeFolders)
	e.madeFolders = nil
	if len(levels) == 0 {
		return
	}
	e.files.cleanUp(ctx, func(ctx context.Context, client *sftp.Client) error {
		for _, level := range slices.Backward(levels) {
			_ = forEach(ctx, level, func(p *remotePath) error {
				// Some servers remove any type of path here, and this one may be a broken link that was in the way.
				if info, err := client.Lstat(p.path); err == nil && info.IsDir() {
					_ = client.RemoveDirectory(p.path) // this fails if the folder has a file in it
				}
				return nil
			})
		}
		return nil
	})
}
