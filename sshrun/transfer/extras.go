package transfer

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pkg/sftp"
)

// findExtras returns what the host has in the upload's folders, and the upload lacks.
// Blocked are the places that need room. A folder is left out if it holds something that is excluded.
func (s *survey) findExtras(ctx context.Context, client *sftp.Client, blocked []*place) (extras []*place, err error) {
	for _, p := range blocked {
		extras = append(extras, &place{path: p.path, relative: p.relative, old: p.old, parent: p.parent})
	}
	folders := append(only(s.folders, (*place).isFolder), extras...)
	kept := map[*place]bool{}
	if err := s.checkStillFolders(ctx, client, folders); err != nil {
		return nil, err
	}
	for len(folders) > 0 {
		found, err := s.listExtras(ctx, client, folders, len(extras))
		if err != nil {
			return nil, err
		}
		found = only(found, func(p *place) bool {
			// Another host of this run may be writing to the same file system.
			spared := s.upload.excludes.match(s.upload.name, p.relative, p.isFolder()) || strings.HasPrefix(p.old.Name(), temporaryPrefix)
			for folder := p.parent; spared && folder != nil; folder = folder.parent {
				kept[folder] = true
			}
			return !spared
		})
		extras = append(extras, found...)
		folders = only(found, (*place).isFolder)
	}
	if i := slices.IndexFunc(extras[:len(blocked)], func(p *place) bool { return kept[p] }); i >= 0 {
		return nil, fmt.Errorf("%s is a folder where a file should be, and holds something that is excluded", extras[i].path)
	}
	if i := slices.IndexFunc(extras, func(p *place) bool { return p.isFolder() && p.old.Name() == ".ssh" }); i >= 0 {
		return nil, fmt.Errorf("nothing was deleted, because %s looks like a home folder; exclude it, or remove it yourself", path.Dir(extras[i].path))
	}
	return only(extras, func(p *place) bool { return !kept[p] }), nil
}

// checkStillFolders fails if a folder has become a link while the files were being sent.
func (s *survey) checkStillFolders(ctx context.Context, client *sftp.Client, folders []*place) error {
	return each(ctx, only(folders, func(p *place) bool { return !s.follows(p) }), func(p *place) error {
		now, err := client.Lstat(p.path)
		if err == nil && !now.IsDir() {
			return fmt.Errorf("nothing was deleted, because %s stopped being a folder during the copy", p.path)
		}
		return pathError(p.path, err)
	})
}

// listExtras returns what some folders hold that their local ones do not.
func (s *survey) listExtras(ctx context.Context, client *sftp.Client, folders []*place, known int) ([]*place, error) {
	listed, err := s.listFolders(ctx, client, folders, known)
	if err != nil {
		return nil, err
	}
	respelled, err := respelledPaths(ctx, client, folders, listed)
	if err != nil {
		return nil, err
	}
	found := only(listed, func(p *place) bool {
		_, isLocal := slices.BinarySearch(p.parent.localNames(), p.old.Name())
		return !isLocal && !respelled[strings.ToLower(p.path)]
	})
	// Some servers list a link as what it leads to. Entering it would delete what is outside.
	return found, each(ctx, only(found, (*place).isFolder), func(p *place) (err error) {
		p.old, err = client.Lstat(p.path)
		return pathError(p.path, err)
	})
}

// respelledPaths returns, in lower case, the local names that a host finds but lists in another case.
// Its file system ignores case, so what looks like an extra there is the copy itself.
func respelledPaths(ctx context.Context, client *sftp.Client, folders, listed []*place) (map[string]bool, error) {
	exact := map[string]bool{}
	lower := map[string]bool{}
	for _, p := range listed {
		exact[p.path] = true
		lower[strings.ToLower(p.path)] = true
	}
	var doubtful []*place
	for _, folder := range folders {
		for _, name := range folder.localNames() {
			if at := joinPath(folder.path, name); !exact[at] && lower[strings.ToLower(at)] {
				doubtful = append(doubtful, &place{path: at})
			}
		}
	}
	err := each(ctx, doubtful, func(p *place) (err error) {
		p.old, err = ifAny(client.Lstat(p.path))
		return pathError(p.path, err)
	})
	respelled := map[string]bool{}
	for _, p := range doubtful {
		respelled[strings.ToLower(p.path)] = p.old != nil
	}
	return respelled, err
}

func (p *place) localNames() []string {
	if p.local == nil {
		return nil
	}
	return p.local.names
}
