package transfer

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/pkg/sftp"
)

// ownerRWX are the permissions that a folder's owner needs in order to change its contents.
const ownerRWX fs.FileMode = 0o700

func ownerHasFullAccess(info fs.FileInfo) bool { return info.Mode()&ownerRWX == ownerRWX }

var (
	errNoParent   = errors.New("its parent folder does not exist")
	errNotAFolder = errors.New("it exists and is not a folder")
)

// makeFolders creates the upload's missing remote folders, one level at a time.
func (u *uploader) makeFolders(ctx context.Context, client *sftp.Client) error {
	missing := filter(u.differ.folders, func(p *remotePath) bool { return !p.isFolder() })
	if err := u.makeParentsWritable(ctx, client, missing); err != nil {
		return err
	}
	create := func(p *remotePath) error { return pathError(p.path, makeFolder(client, p)) }
	tops, nested := partition(missing, func(p *remotePath) bool { return p.parent == nil || p.parent.isFolder() })
	if err := forEachLevel(ctx, tops, create); err != nil {
		return err
	}
	// A new folder has 0777 minus the server's umask, and may have inherited the setgid bit.
	// The folders inside it get the same, so their modes need no round trip of their own.
	readModes := func() error {
		return forEach(ctx, tops, func(p *remotePath) error {
			info, err := client.Stat(p.path)
			if err == nil {
				p.createdMode = info.Mode() & ModeBits
			}
			return pathError(p.path, err)
		})
	}
	if err := concurrently(func() error { return forEachLevel(ctx, nested, create) }, readModes); err != nil {
		return err
	}
	for _, p := range nested { // each folder comes after its parent
		p.createdMode = p.parent.createdMode
	}
	// A private folder must get its mode before any file is put in it.
	wrongMode := filter(missing, func(p *remotePath) bool { return u.initialMode(p) != p.createdMode })
	return forEach(ctx, wrongMode, func(p *remotePath) error {
		return pathError(p.path, client.Chmod(p.path, u.initialMode(p)))
	})
}

// initialMode returns the mode that a new folder has during the copy: its final mode, plus ownerRWX.
func (u *uploader) initialMode(p *remotePath) fs.FileMode {
	mode := u.differ.wantedMode(p) | ownerRWX
	if u.differ.optionsSetMode(p) {
		return mode
	}
	// Only clear bits, so that both the umask and the setgid bit are respected.
	return p.createdMode & (mode | fs.ModeSetgid)
}

// makeFolder creates a folder, after removing any file or link that is in its way.
func makeFolder(client *sftp.Client, p *remotePath) error {
	if p.exists() {
		if err := client.Remove(p.path); err != nil {
			return err
		}
	}
	err := client.Mkdir(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		return errNoParent
	}
	if err != nil { // another host may have just created the folder on a shared file system
		if info, _ := client.Lstat(p.path); info != nil && info.IsDir() {
			return nil
		}
	}
	return err
}

// makeParentsWritable must be called before paths are created, replaced or deleted. It marks their parent folders as
// modified and, in a sync, makes any read-only parent writable. finishFolders later sets the final modes.
func (u *uploader) makeParentsWritable(ctx context.Context, client *sftp.Client, paths []*remotePath) error {
	var readOnly []*remotePath
	for _, p := range paths {
		folder := p.parent
		if folder == nil || folder.modified {
			continue
		}
		folder.modified = true
		if u.differ.syncsMetadata(folder) && folder.isFolder() && !ownerHasFullAccess(folder.info) {
			readOnly = append(readOnly, folder)
		}
	}
	return forEach(ctx, readOnly, func(p *remotePath) error {
		_ = client.Chmod(p.path, p.mode()|ownerRWX) // if this was needed, the write that follows reports the error
		return nil
	})
}

// finishFolders gives each folder of a sync its final mode and modification time. It runs last, because
// changing a folder's contents would reset its time.
func (u *uploader) finishFolders(ctx context.Context, client *sftp.Client) error {
	// A folder without its owner's execute bit blocks access to its contents.
	// So such folders are finished last, deepest first.
	const ownerExecute = 0o100
	folders := filter(u.differ.folders, u.differ.syncsMetadata)
	searchable, unsearchable := partition(folders, func(p *remotePath) bool {
		return u.differ.wantedMode(p)&ownerExecute != 0
	})
	levels := append(groupByDepth(unsearchable), searchable)
	for _, level := range slices.Backward(levels) {
		if err := forEach(ctx, level, func(p *remotePath) error { return u.finishFolder(client, p) }); err != nil {
			return err
		}
	}
	return nil
}

func (u *uploader) finishFolder(client *sftp.Client, p *remotePath) error {
	created := !p.isFolder() // p.info describes the path as it was before the upload
	if created || p.modified || !sameModTime(p.info, p.local.info) {
		modTime := p.local.info.ModTime()
		// Only the owner can set the time. That must not fail a copy into another user's writable folder.
		if err := client.Chtimes(p.path, modTime, modTime); err != nil && !errors.Is(err, fs.ErrPermission) {
			return pathError(p.path, err)
		}
	}
	wanted := u.differ.wantedMode(p)
	var current fs.FileMode
	switch {
	case created:
		current = wanted | ownerRWX
	case p.modified:
		current = p.mode() | ownerRWX
	default:
		current = p.mode()
	}
	if current == wanted {
		return nil
	}
	return pathError(p.path, client.Chmod(p.path, wanted))
}
