package sshrun

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/pkg/sftp"
)

// findExtras returns what the host has in the upload's folders, and the upload lacks. Blocked are the places that need room.
// A folder is left out if it holds something that is excluded.
func (s *survey) findExtras(ctx context.Context, client *sftp.Client, blocked []*place) (extras []*place, err error) {
	for _, p := range blocked {
		extras = append(extras, &place{path: p.path, relative: p.relative, old: p.old, parent: p.parent})
	}
	kept := map[*place]bool{}
	for folders := append(only(s.folders, (*place).isFolder), extras...); len(folders) > 0; {
		found, err := s.listFolders(ctx, client, folders, len(extras))
		if err != nil {
			return nil, err
		}
		found = only(found, func(p *place) bool {
			_, isLocal := slices.BinarySearch(p.parent.localNames(), p.old.Name())
			return !isLocal
		})
		// Some servers list a link as what it leads to. Entering it would delete what is outside.
		err = each(ctx, only(found, (*place).isFolder), func(p *place) (err error) {
			p.old, err = client.Lstat(p.path)
			return pathError(p.path, err)
		})
		if err != nil {
			return nil, err
		}
		found = only(found, func(p *place) bool {
			excluded := s.upload.excludes.match(s.upload.name, p.relative, p.isFolder())
			for folder := p.parent; excluded && folder != nil; folder = folder.parent {
				kept[folder] = true
			}
			return !excluded
		})
		extras, folders = append(extras, found...), only(found, (*place).isFolder)
	}
	if i := slices.IndexFunc(extras[:len(blocked)], func(p *place) bool { return kept[p] }); i >= 0 {
		return nil, fmt.Errorf("%s is a folder where a file should be, and holds something that is excluded", extras[i].path)
	}
	return only(extras, func(p *place) bool { return !kept[p] }), nil
}

func (p *place) localNames() []string {
	if p.local == nil {
		return nil
	}
	return p.local.names
}

// deleteExtras runs once everything else is in its place. Even the files that need room have arrived first, under temporary names.
func (s *sender) deleteExtras(ctx context.Context) error {
	var extras []*place
	err := s.do(ctx, func(client *sftp.Client) (err error) {
		extras, err = s.findExtras(ctx, client, s.blocked)
		return err
	})
	if err != nil {
		return err
	}
	return s.replace(ctx, s.replacements(s.blocked), func() error {
		return s.do(ctx, func(client *sftp.Client) error { return s.remove(ctx, client, extras) })
	})
}

func (s *sender) remove(ctx context.Context, client *sftp.Client, extras []*place) error {
	if err := s.openParents(ctx, client, extras); err != nil {
		return err
	}
	levels := append(byDepth(only(extras, (*place).isFolder)), only(extras, func(p *place) bool { return !p.isFolder() }))
	for _, level := range slices.Backward(levels) {
		err := each(ctx, level, func(p *place) error {
			remove := client.Remove
			if p.isFolder() {
				remove = client.RemoveDirectory
			}
			switch err := remove(p.path); {
			case err == nil:
				s.tally.removed()
			case !errors.Is(err, fs.ErrNotExist):
				return fmt.Errorf("deleting %w", pathError(p.path, err))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
