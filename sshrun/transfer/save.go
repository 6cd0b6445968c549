package transfer

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
)

func (p *place) localPath() string { return "." + p.relative }

// makeFolders makes the local folders, and opens those that an earlier sync left read-only.
func (d *download) makeFolders(tops, folders []*place) error {
	for _, p := range tops {
		if err := d.root.MkdirAll(path.Dir(p.localPath()), 0o777); err != nil {
			return err
		}
	}
	for _, p := range folders {
		var err error
		switch old, _ := d.root.Lstat(p.localPath()); { // making it shows any error
		case old == nil || !d.Sync && !isLink(old):
		case !old.IsDir():
			err = d.root.Remove(p.localPath())
		case old.Mode()&ownerRights != ownerRights:
			err = d.root.Chmod(p.localPath(), old.Mode()|ownerRights)
		}
		if err := cmp.Or(err, d.root.MkdirAll(p.localPath(), p.old.Mode().Perm()|ownerRights)); err != nil {
			return err
		}
	}
	return nil
}

func (d *download) finishFolders(folders []*place) error {
	if !d.Sync {
		return nil
	}
	for _, p := range slices.Backward(folders) {
		if err := d.root.Chtimes(p.localPath(), p.old.ModTime(), p.old.ModTime()); err != nil {
			return err
		}
		if p.relative == "" { // the local folder itself stays private
			continue
		}
		if err := d.root.Chmod(p.localPath(), p.old.Mode().Perm()); err != nil {
			return err
		}
	}
	return nil
}

// copy brings one file or link here.
func (d *download) copy(ctx context.Context, p *place) error {
	if !p.old.Mode().IsRegular() {
		return d.copyLink(p)
	}
	if d.Sync {
		if old, _ := d.root.Lstat(p.localPath()); old != nil && old.Mode().IsRegular() && old.Size() == p.old.Size() && sameTime(old, p.old) {
			if old.Mode()&ModeBits == d.modeOf(p) {
				return nil
			}
			return d.root.Chmod(p.localPath(), d.modeOf(p))
		}
	}
	return pathError(p.path, d.fetch(ctx, d.sftp, p.path, p.old.Size(), func(copyTo copier) error { return d.save(ctx, p, copyTo) }))
}

// modeOf leaves out the set-id bits of a remote file, which would give its host this user's rights.
func (d *download) modeOf(p *place) fs.FileMode { return *cmp.Or(d.Mode, new(p.old.Mode().Perm())) }

func (d *download) copyLink(p *place) error {
	target, err := d.sftp.ReadLink(p.path)
	if err != nil {
		return pathError(p.path, err)
	}
	if old, _ := d.root.Readlink(p.localPath()); old == target { // any error is a difference
		return nil
	}
	temporary := path.Join(path.Dir(p.localPath()), temporaryName())
	if err := d.root.Symlink(target, temporary); err != nil {
		return err
	}
	return d.putInPlace(temporary, p, 0, nil)
}

func (d *download) save(ctx context.Context, p *place, copyTo copier) error {
	temporary := path.Join(path.Dir(p.localPath()), temporaryName())
	file, err := d.root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, d.modeOf(p).Perm()) // under the umask
	if err != nil {
		return localError{err}
	}
	to := &sparseFile{file: file}
	if err := copyTo(io.MultiWriter(to, meter{ctx, d.Progress})); err != nil {
		_ = file.Close()
		_ = d.root.Remove(temporary)
		return err
	}
	err = to.finish()
	if d.Mode != nil || d.Sync {
		err = cmp.Or(err, file.Chmod(d.modeOf(p)))
	}
	if d.Sync {
		err = cmp.Or(err, d.root.Chtimes(temporary, p.old.ModTime(), p.old.ModTime()))
	}
	return d.putInPlace(temporary, p, to.size, cmp.Or(err, file.Sync(), file.Close()))
}

// putInPlace renames a temporary file, or removes it if there is an error so far.
func (d *download) putInPlace(temporary string, p *place, size int64, err error) error {
	if err == nil {
		err = d.root.Rename(temporary, p.localPath())
	}
	if err != nil {
		_ = d.root.Remove(temporary)
		return localError{err}
	}
	d.tally.arrived(size)
	return nil
}

// A sparseFile leaves a hole for each packet of zeros. SFTP does not tell where the original has them.
type sparseFile struct {
	file          *os.File
	size, written int64
}

func (s *sparseFile) Write(b []byte) (int, error) {
	for packet := range slices.Chunk(b, packetSize) {
		if !bytes.Equal(packet, zeros[:]) {
			if _, err := s.file.WriteAt(packet, s.size); err != nil {
				return 0, localError{err}
			}
			s.written = s.size + int64(len(packet))
		}
		s.size += int64(len(packet))
	}
	return len(b), nil
}

func (s *sparseFile) finish() error {
	if s.written == s.size {
		return nil
	}
	return s.file.Truncate(s.size)
}
