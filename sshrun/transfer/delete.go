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

// deleteExtras runs once everything else is in its place. A file that is to replace a folder
// is uploaded under a temporary name before anything is deleted.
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
	return closeKept(ctx, client, extras)
}

// closeKept makes read-only again the folders that only the host has, and that stay for something excluded in them.
func closeKept(ctx context.Context, client *sftp.Client, removed []*place) error {
	opened := map[*place]bool{}
	for _, p := range removed {
		if folder := p.parent; folder.local == nil && folder.old.Mode()&ownerRights != ownerRights {
			opened[folder] = true
		}
	}
	for _, p := range removed {
		delete(opened, p)
	}
	return each(ctx, slices.Collect(maps.Keys(opened)), func(p *place) error { return pathError(p.path, client.Chmod(p.path, p.old.Mode()&ModeBits)) })
}
