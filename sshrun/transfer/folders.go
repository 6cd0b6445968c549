package transfer

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/pkg/sftp"
)

// ownerRights are what it takes to change a folder's contents.
const ownerRights fs.FileMode = 0o700

var errNoParent = errors.New("the folder around it does not exist")

// makeFolders makes those that are missing, a level at a time.
func (s *sender) makeFolders(ctx context.Context, client *sftp.Client) error {
	missing := only(s.folders, func(p *place) bool { return !p.isFolder() })
	if err := s.openParents(ctx, client, missing); err != nil {
		return err
	}
	for _, level := range byDepth(missing) {
		if err := each(ctx, level, func(p *place) error { return pathError(p.path, makeFolder(client, p)) }); err != nil {
			return err
		}
	}
	// A private folder must be so before anything is put in it.
	return each(ctx, missing, func(p *place) error { return pathError(p.path, s.setNewMode(client, p)) })
}

// setNewMode gives a folder that has just been made the mode that it has during the copy.
func (s *sender) setNewMode(client *sftp.Client, p *place) error {
	mode := s.modeOf(p) | ownerRights
	if s.modeIsGiven(p) {
		return client.Chmod(p.path, mode)
	}
	// The server has made it as 0777 under its umask, and it may have inherited the set-group-id bit.
	info, err := client.Stat(p.path)
	if err != nil {
		return err
	}
	made := info.Mode() & ModeBits
	if made&(mode|fs.ModeSetgid) == made {
		return nil
	}
	return client.Chmod(p.path, made&(mode|fs.ModeSetgid))
}

func makeFolder(client *sftp.Client, p *place) error {
	if p.old != nil {
		if err := client.Remove(p.path); err != nil {
			return err
		}
	}
	err := client.Mkdir(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		return errNoParent
	}
	if err != nil { // another host may have just made it, in a file system that they share
		if info, _ := client.Lstat(p.path); info != nil && info.IsDir() {
			return nil
		}
	}
	return err
}

// openParents readies the folders that hold some places for a change.
// A sync opens one that is read-only, and finishFolders closes it again.
func (s *sender) openParents(ctx context.Context, client *sftp.Client, places []*place) error {
	var closed []*place
	for _, p := range places {
		folder := p.parent
		if folder == nil || folder.touched {
			continue
		}
		folder.touched = true
		if s.shapes(folder) && folder.isFolder() && folder.old.Mode()&ownerRights != ownerRights {
			closed = append(closed, folder)
		}
	}
	return each(ctx, closed, func(p *place) error {
		_ = client.Chmod(p.path, p.old.Mode()&ModeBits|ownerRights) // the change itself will show whether this mattered
		return nil
	})
}

// shapes reports whether a folder gets the mode and time of its local one.
func (s *survey) shapes(folder *place) bool {
	return s.upload.options.Sync && (folder.parent != nil || s.shared == "")
}

// finishFolders gives each its mode and time, now that its contents will change no more.
func (s *sender) finishFolders(ctx context.Context, client *sftp.Client) error {
	finish := func(p *place) error {
		var mode fs.FileMode // as it is now
		switch {
		case !p.isFolder():
			mode = s.modeOf(p) | ownerRights
		case p.touched:
			mode = p.old.Mode()&ModeBits | ownerRights
		default:
			mode = p.old.Mode() & ModeBits
		}
		if time := p.local.info.ModTime(); p.touched || !p.isFolder() || !sameTime(p.old, p.local.info) {
			// Only its owner can set it, and a folder that others may write to is still good for the copy.
			if err := client.Chtimes(p.path, time, time); !errors.Is(err, fs.ErrPermission) && err != nil {
				return pathError(p.path, err)
			}
		}
		if mode == s.modeOf(p) {
			return nil
		}
		return pathError(p.path, client.Chmod(p.path, s.modeOf(p)))
	}
	// A folder without its owner's execute bit blocks access to what it holds.
	// So the modes of such folders are set last, the deepest first.
	folders := only(s.folders, s.shapes)
	levels := append(byDepth(only(folders, func(p *place) bool { return s.modeOf(p)&0o100 == 0 })), only(folders, func(p *place) bool { return s.modeOf(p)&0o100 != 0 }))
	for _, level := range slices.Backward(levels) {
		if err := each(ctx, level, finish); err != nil {
			return err
		}
	}
	return nil
}
