package transfer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/sync/errgroup"
)

// A replacement writes one remote file or symbolic link atomically.
// stage creates it under a temporary name, and then either commit renames it or discard removes it.
type replacement struct {
	files   *Files
	counter *copyCounter

	path string
	// linkTarget is set for a symbolic link, which has no content.
	linkTarget string
	content    func() io.Reader
	size       int64
	// sparse skips each packet that has only zeros, which leaves a hole in the file.
	sparse bool
	mode   fs.FileMode
	// keepsOldMode is set if mode was copied from the old file.
	keepsOldMode bool
	// needsUmask is set if the host's umask has to be applied to mode.
	needsUmask bool
	// modTime is the modification time to set. If it is zero, the file gets the current time.
	modTime time.Time
	// old is the regular file that is being replaced, if any.
	old fs.FileInfo

	// tempPath is set while the temporary file exists.
	tempPath string
	// isCommitted is set once the file is in place.
	isCommitted bool
	// warnings describe what the old file has and the new file will lack, such as hard links.
	warnings []string
	// aclIsSafe is set once it is known that the old file has no ACL, or that its ACL has been copied.
	aclIsSafe bool
}

// tempPrefix distinguishes this process's temporary files from any that an earlier process left behind.
var tempPrefix = ".roster-" + rand.Text()[:6]

// newTempName returns a name for a temporary file. It does not include the real name,
// which may already be as long as the file system allows.
func newTempName() string { return tempPrefix + rand.Text()[:12] + ".tmp" }

// stage creates the temporary file or link, in the same folder as r.path.
func (r *replacement) stage(ctx context.Context, client *sftp.Client) error {
	dir, _ := path.Split(r.path)
	tempPath := dir + newTempName()
	if r.linkTarget != "" {
		if err := client.Symlink(r.linkTarget, tempPath); err != nil {
			return pathError(r.path, err)
		}
		r.tempPath = tempPath
		return nil
	}
	var file *sftp.File
	create := func() (err error) {
		file, err = client.OpenFile(tempPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
		return err
	}
	fill := func() error {
		r.tempPath = tempPath
		err := r.fill(ctx, file)
		// After a crash, a rename may have reached the disk before the content. The old file would then be lost.
		if _, canSync := client.HasExtension("fsync@openssh.com"); err == nil && canSync && r.old != nil {
			err = file.Sync()
		}
		return err
	}
	err := r.files.withHandle(ctx, create, fill)
	switch {
	case file == nil:
	case err != nil || r.modTime.IsZero():
		err = cmp.Or(err, file.Close())
	default:
		err = concurrently(file.Close, func() error { return client.Chtimes(tempPath, r.modTime, r.modTime) })
	}
	if file == nil && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: the folder does not exist", r.path)
	}
	return pathError(r.path, err)
}

// fill gives the temporary file its owner, content and mode.
func (r *replacement) fill(ctx context.Context, file *sftp.File) error {
	send := func() error { return r.sendContent(ctx, file) }
	readableByAll := r.mode&0o044 == 0o044
	if r.needsUmask && readableByAll {
		// The server's default mode lets nobody read the file who could not read it with its final mode.
		// So the content can be sent while the mode is being set.
		return concurrently(send, func() error { return r.applyUmask(file) })
	}
	if err := r.restrictAccess(file); err != nil {
		return err
	}
	chmod := func() error { return file.Chmod(r.mode) }
	if r.mode == r.mode.Perm() {
		return concurrently(send, chmod)
	}
	// A write clears the setuid and setgid bits, so they must be set after the content has been sent.
	if err := send(); err != nil {
		return err
	}
	return chmod()
}

// restrictAccess stops users who may not read the finished file from reading it while it is being written.
func (r *replacement) restrictAccess(file *sftp.File) error {
	makePrivate := func() error { return file.Chmod(0o600) }
	ownerOnly := r.mode&0o077 == 0
	worldReadable := r.mode&0o004 != 0
	switch {
	case r.old != nil:
		return concurrently(makePrivate, func() error { return keepOwner(file, r.old) })
	case r.needsUmask && !ownerOnly:
		return r.applyUmask(file)
	case !worldReadable:
		return makePrivate()
	}
	return nil
}

// applyUmask applies the host's umask to r.mode, and gives a new file the result. SFTP cannot ask for the umask,
// so it is inferred from the file, which the server has just created with 0666 minus the umask.
func (r *replacement) applyUmask(file *sftp.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	allowed := info.Mode().Perm()
	allowed |= (allowed & 0o444) >> 2 // whoever may read may also execute
	r.mode &= allowed
	if r.mode == info.Mode().Perm() {
		return nil
	}
	return file.Chmod(r.mode)
}

// checkGroupGainsNothing refuses to keep the old file's mode if that file may have an ACL that was not copied.
// In a file with an ACL, the group bits are the ACL's mask. Without the ACL, they would grant access to the group.
func (r *replacement) checkGroupGainsNothing() error {
	group := r.mode >> 3 & 0o7
	others := r.mode & 0o7
	groupExceedsOthers := group&^others != 0
	if !r.keepsOldMode || r.aclIsSafe || !groupExceedsOthers {
		return nil
	}
	return fmt.Errorf("%s may have an ACL that cannot be kept on this host, and its group would then gain access; "+
		"to replace it anyway, give its mode, which is %s", r.path, octal(r.mode))
}

// keepOwner gives file the owner and group of the old file.
func keepOwner(file *sftp.File, old fs.FileInfo) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	have := info.Sys().(*sftp.FileStat)
	want := old.Sys().(*sftp.FileStat)
	if have.UID == want.UID && have.GID == want.GID {
		return nil
	}
	if err := file.Chown(int(want.UID), int(want.GID)); err == nil || errors.Is(err, sftp.ErrSSHFxConnectionLost) {
		return err
	}
	return fmt.Errorf("its owner cannot be kept: %w", fs.ErrPermission)
}

var (
	packetPool = sync.Pool{New: func() any { return new([packetSize]byte) }}
	zeroPacket [packetSize]byte
)

// sendContent writes the content to file, with many packets in flight at once.
func (r *replacement) sendContent(ctx context.Context, file *sftp.File) error {
	content := r.content()
	if r.size <= packetSize {
		packet := make([]byte, r.size)
		if err := r.readPacket(ctx, content, packet); err != nil || r.size == 0 {
			return err
		}
		_, err := file.WriteAt(packet, 0)
		return err
	}
	writes, ctx := errgroup.WithContext(ctx)
	writes.SetLimit(maxPacketsInFlight)
	for offset := int64(0); offset < r.size; offset += packetSize {
		buffer := packetPool.Get().(*[packetSize]byte)
		packet := buffer[:min(packetSize, r.size-offset)]
		if err := r.readPacket(ctx, content, packet); err != nil {
			return cmp.Or(writes.Wait(), err)
		}
		isLast := offset+packetSize >= r.size // the last packet is always sent, because it sets the file's size
		if r.sparse && !isLast && bytes.Equal(packet, zeroPacket[:]) {
			packetPool.Put(buffer)
			continue
		}
		writes.Go(func() error {
			defer packetPool.Put(buffer)
			_, err := file.WriteAt(packet, offset)
			return err
		})
	}
	return writes.Wait()
}

// readPacket fills packet from content, and reports the progress.
func (r *replacement) readPacket(ctx context.Context, content io.Reader, packet []byte) error {
	_, err := io.ReadFull(content, packet)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the local file shrank while it was being copied")
	}
	if err != nil {
		return err
	}
	_, err = progressWriter{ctx, r.files.Progress}.Write(packet)
	return err
}

// commit renames the temporary file to r.path.
func (r *replacement) commit(client *sftp.Client) error {
	rename := client.Rename
	if _, ok := client.HasExtension("posix-rename@openssh.com"); ok {
		rename = client.PosixRename
	}
	err := rename(r.tempPath, r.path)
	if isGenericFailure(err) && isMountPoint(client, r.path) {
		return fmt.Errorf("%s is a mount point, so it cannot be replaced; copy to the file that is mounted there", r.path)
	}
	if err != nil {
		return pathError(r.path, err)
	}
	r.markCommitted()
	return nil
}

// markCommitted counts the file once it is in place, and reports the warnings as notes.
func (r *replacement) markCommitted() {
	r.tempPath = ""
	r.isCommitted = true
	r.counter.addFile(r.size)
	for _, warning := range r.warnings {
		r.files.conn.Note("%s: %s", r.path, warning)
	}
}

// isMountPoint reports whether something is mounted on a path of a Linux host, as containers have for /etc/hosts.
func isMountPoint(client *sftp.Client, remote string) bool {
	resolved, err := client.RealPath(remote)
	if err != nil {
		return false
	}
	file, err := client.Open("/proc/self/mounts")
	if err != nil {
		return false
	}
	defer file.Close()
	escaped := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(resolved)
	for lines := bufio.NewScanner(io.LimitReader(file, 16<<20)); lines.Scan(); {
		if fields := strings.Fields(lines.Text()); len(fields) > 1 && fields[1] == escaped {
			return true
		}
	}
	return false
}

// discard removes the temporary file. It does nothing after commit.
func (r *replacement) discard(client *sftp.Client) {
	if r.tempPath != "" {
		_ = client.Remove(r.tempPath) // the copy has already failed
		r.tempPath = ""
	}
}
