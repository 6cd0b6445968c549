package transfer

import (
	"context"
	"slices"

	"github.com/pkg/sftp"
)

// Upload copies u to remote or, if remote is a folder, into it, as scp does.
// Each file is replaced in the same way as by an [Edit]. If it replaces any, it calls [sshrun.Conn.KeepSpareSession].
func (f *Files) Upload(ctx context.Context, u *Upload, remote string) (Copied, error) {
	defer beginCopy()()
	up := &uploader{files: f, upload: u, differ: &differ{files: f, upload: u}}
	err := up.run(ctx, remote)
	return up.counter.total(), err
}

// leafBatchSize is how many files and links are compared and sent at a time. It limits the memory used for each host.
const leafBatchSize = 10_000

// An uploader copies an upload to one host. It makes the changes that its differ finds.
type uploader struct {
	files   *Files
	upload  *Upload
	differ  *differ
	counter copyCounter
	// blocked are the files and links that have a remote folder in their way. deleteExtraneous uploads them.
	blocked []*remotePath
}

func (u *uploader) run(ctx context.Context, remote string) error {
	err := u.files.withClient(ctx, func(client *sftp.Client) error {
		if err := u.differ.resolveDest(ctx, client, remote); err != nil {
			return err
		}
		if u.differ.destIsExplicit && u.upload.isNamedFolder() && u.files.Destination != nil {
			if err := u.files.Destination.Record(); err != nil {
				return err
			}
		}
		return u.makeFolders(ctx, client)
	})
	if err != nil {
		return err
	}
	if u.differ.destIsNew && u.upload.options.Sync && u.upload.isNamedFolder() {
		u.files.conn.Note("%s was made. The same copy would now go inside it; "+
			"to keep it in sync, end the local path with /.", u.differ.dest)
	}
	for leaves := range slices.Chunk(u.upload.leaves, leafBatchSize) {
		if err := u.sendLeaves(ctx, leaves); err != nil {
			return err
		}
	}
	if u.upload.options.Delete {
		if err := u.deleteExtraneous(ctx); err != nil {
			return err
		}
	}
	return u.files.withClient(ctx, func(client *sftp.Client) error { return u.finishFolders(ctx, client) })
}

// sendLeaves brings a batch of files and links up to date, except for those that it adds to u.blocked.
func (u *uploader) sendLeaves(ctx context.Context, leaves []*localEntry) error {
	var overwrites []*remotePath
	err := u.files.withClient(ctx, func(client *sftp.Client) error {
		outdated, err := u.differ.diffLeaves(ctx, client, leaves)
		if err != nil {
			return err
		}
		var simple []*remotePath
		for _, p := range outdated {
			switch {
			case p.isBlocked():
				u.blocked = append(u.blocked, p)
			case p.overwritesFile():
				overwrites = append(overwrites, p)
			default:
				simple = append(simple, p)
			}
		}
		written := filter(outdated, func(p *remotePath) bool { return !p.needsOnlyMetadata() })
		if err := u.makeParentsWritable(ctx, client, written); err != nil {
			return err
		}
		return forEachWeighted(ctx, simple, uploadWeight, func(ctx context.Context, p *remotePath) error {
			return u.updateOverSFTP(ctx, client, p)
		})
	})
	for err == nil && len(overwrites) > 0 {
		n := nextBatchLength(overwrites)
		err = u.files.replace(ctx, u.newReplacements(overwrites[:n]), nil)
		overwrites = overwrites[n:]
	}
	return err
}

// overwritesFile reports whether a regular file is about to replace another regular file.
// In that case a command has to copy the old file's ACL and extended attributes, which SFTP cannot see.
func (p *remotePath) overwritesFile() bool {
	return p.need == needsUpload && !p.local.isLink() && p.exists() && p.info.Mode().IsRegular()
}

// uploadWeight returns the weight of updating p, for forEachWeighted.
func uploadWeight(p *remotePath) int {
	if p.needsOnlyMetadata() {
		return 1
	}
	return fileWeight(p.local.size())
}

// nextBatchLength returns how many of the paths to replace in one batch.
// It limits the disk space that the batch's temporary files take on the host.
func nextBatchLength(paths []*remotePath) int {
	const (
		maxFiles = 2 * maxOpenHandles
		maxBytes = 64 << 20
	)
	n := 0
	var size int64
	for n < min(len(paths), maxFiles) && size < maxBytes {
		size += paths[n].local.size()
		n++
	}
	return n
}

// updateOverSFTP updates a path that has no attributes to preserve, and so needs no command.
func (u *uploader) updateOverSFTP(ctx context.Context, client *sftp.Client, p *remotePath) error {
	if p.needsOnlyMetadata() {
		return pathError(p.path, u.updateMetadata(client, p))
	}
	r := u.newReplacement(p)
	defer r.discard(client)
	if err := r.stage(ctx, client); err != nil {
		return err
	}
	return r.commit(client)
}

func (u *uploader) updateMetadata(client *sftp.Client, p *remotePath) error {
	if p.need == needsChmod {
		if err := client.Chmod(p.path, u.differ.wantedMode(p)); err != nil {
			return err
		}
	}
	if modTime := p.local.info.ModTime(); !sameModTime(p.info, p.local.info) {
		return client.Chtimes(p.path, modTime, modTime)
	}
	return nil
}

func (u *uploader) newReplacements(paths []*remotePath) []*replacement {
	all := make([]*replacement, len(paths))
	for i, p := range paths {
		all[i] = u.newReplacement(p)
	}
	return all
}

func (u *uploader) newReplacement(p *remotePath) *replacement {
	r := &replacement{
		files:      u.files,
		counter:    &u.counter,
		path:       p.path,
		linkTarget: p.local.linkTarget,
		content:    p.local.reader,
		size:       p.local.size(),
		sparse:     p.local.isSparse(),
		mode:       u.differ.wantedMode(p),
	}
	if p.overwritesFile() {
		r.old = p.info
	}
	if !u.differ.optionsSetMode(p) {
		r.keepsOldMode = r.old != nil
		r.needsUmask = r.old == nil
	}
	if u.upload.options.Sync {
		r.modTime = p.local.info.ModTime()
	}
	return r
}
