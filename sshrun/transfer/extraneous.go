package transfer

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pkg/sftp"
)

// findExtraneous returns the paths to delete: everything under the upload's remote folders that has no local
// counterpart. blocked are the paths where a remote folder is in the way of a file, and those folders are included.
// A folder is left out if it contains an excluded path.
func (d *differ) findExtraneous(
	ctx context.Context, client *sftp.Client, blocked []*remotePath,
) (extraneous []*remotePath, err error) {
	for _, p := range blocked {
		folder := &remotePath{path: p.path, relative: p.relative, info: p.info, parent: p.parent}
		extraneous = append(extraneous, folder)
	}
	folders := append(filter(d.folders, (*remotePath).isFolder), extraneous...)
	if err := d.checkStillFolders(ctx, client, folders); err != nil {
		return nil, err
	}
	holdsProtected := map[*remotePath]bool{}
	for len(folders) > 0 {
		found, err := d.listExtraneous(ctx, client, folders, len(extraneous))
		if err != nil {
			return nil, err
		}
		protected, deletable := partition(found, d.isProtected)
		for _, p := range protected {
			for folder := p.parent; folder != nil; folder = folder.parent {
				holdsProtected[folder] = true
			}
		}
		extraneous = append(extraneous, deletable...)
		folders = filter(deletable, (*remotePath).isFolder)
	}
	for _, p := range extraneous[:len(blocked)] {
		if holdsProtected[p] {
			return nil, fmt.Errorf("%s is a folder where a file should be, and holds something that is excluded", p.path)
		}
	}
	for _, p := range extraneous {
		if p.isFolder() && p.info.Name() == ".ssh" {
			return nil, fmt.Errorf("nothing was deleted, because %s looks like a home folder; "+
				"exclude it, or remove it yourself", path.Dir(p.path))
		}
	}
	return filter(extraneous, func(p *remotePath) bool { return !holdsProtected[p] }), nil
}

// isProtected reports whether an extraneous path must not be deleted. Besides the excluded paths, this covers the
// temporary files of this process, because another host of the same run may be writing to a shared file system.
func (d *differ) isProtected(p *remotePath) bool {
	return d.upload.isExcluded(p.relative, p.isFolder()) || strings.HasPrefix(p.info.Name(), tempPrefix)
}

// checkStillFolders fails if a folder was replaced by a link while the files were being sent.
// Deleting through the link would remove files outside the destination.
func (d *differ) checkStillFolders(ctx context.Context, client *sftp.Client, folders []*remotePath) error {
	mustNotBeLinks := filter(folders, func(p *remotePath) bool { return !d.followsLink(p) })
	return forEach(ctx, mustNotBeLinks, func(p *remotePath) error {
		current, err := client.Lstat(p.path)
		if err == nil && !current.IsDir() {
			return fmt.Errorf("nothing was deleted, because %s stopped being a folder during the copy", p.path)
		}
		return pathError(p.path, err)
	})
}

// listExtraneous returns the direct children of the remote folders that have no local counterpart.
// alreadyListed is passed to listFolders.
func (d *differ) listExtraneous(
	ctx context.Context, client *sftp.Client, folders []*remotePath, alreadyListed int,
) ([]*remotePath, error) {
	listed, err := d.files.listFolders(ctx, client, folders, alreadyListed)
	if err != nil {
		return nil, err
	}
	isCaseVariant, err := findCaseVariants(ctx, client, folders, listed)
	if err != nil {
		return nil, err
	}
	found := filter(listed, func(p *remotePath) bool {
		_, existsLocally := slices.BinarySearch(p.parent.localNames(), p.info.Name())
		return !existsLocally && !isCaseVariant[strings.ToLower(p.path)]
	})
	// Some servers list a link to a folder as a folder. Descending into it would delete files outside the destination.
	err = forEach(ctx, filter(found, (*remotePath).isFolder), func(p *remotePath) (err error) {
		p.info, err = client.Lstat(p.path)
		return pathError(p.path, err)
	})
	return found, err
}

// findCaseVariants returns, in lower case, the upload's paths that exist on the host but are listed in another case.
// On a case-insensitive file system, the remote "assets" looks extraneous, but is the copy of the local "Assets".
func findCaseVariants(ctx context.Context, client *sftp.Client, folders, listed []*remotePath) (map[string]bool, error) {
	listedExactly := map[string]bool{}
	listedInAnyCase := map[string]bool{}
	for _, p := range listed {
		listedExactly[p.path] = true
		listedInAnyCase[strings.ToLower(p.path)] = true
	}
	var candidates []*remotePath
	for _, folder := range folders {
		for _, name := range folder.localNames() {
			child := joinPath(folder.path, name)
			if !listedExactly[child] && listedInAnyCase[strings.ToLower(child)] {
				candidates = append(candidates, &remotePath{path: child})
			}
		}
	}
	err := forEach(ctx, candidates, func(p *remotePath) (err error) {
		p.info, err = nilIfMissing(client.Lstat(p.path))
		return pathError(p.path, err)
	})
	variants := map[string]bool{}
	for _, p := range candidates {
		variants[strings.ToLower(p.path)] = p.exists()
	}
	return variants, err
}

// localNames returns the sorted names in the local folder that corresponds to p, if there is one.
func (p *remotePath) localNames() []string {
	if p.local == nil {
		return nil
	}
	return p.local.childNames
}
