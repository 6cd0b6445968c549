package transfer

import (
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
	"sync"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/sync/errgroup"
)

// A replacement is a file or link on its way to its place. It is made under a temporary name, and then renamed.
type replacement struct {
	*Files
	path string
	// link is its target, if it is one.
	link    string
	content func() io.Reader
	size    int64
	// sparse leaves a hole where a packet would hold only zeros.
	sparse bool
	mode   fs.FileMode
	// keepsMode is set if mode is the old file's, and underUmask if the host's umask is still to be taken from it.
	keepsMode, underUmask bool
	// time is zero for now.
	time time.Time
	// old is the regular file that it replaces, if any.
	old   fs.FileInfo
	tally *tally

	// temporary is "" unless that file exists.
	temporary string
	// losses say what the old file has and the new one will not.
	losses []string
	// aclIsSafe is set once it is known that the old file has no ACL, or that the new one has it too.
	aclIsSafe bool
}

// temporaryPrefix tells this process's temporary files from those that an earlier one left behind.
var temporaryPrefix = ".roster-" + rand.Text()[:6]

// temporaryName does not grow with the real one, which may already be as long as a name can be.
func temporaryName() string { return temporaryPrefix + rand.Text()[:12] + ".tmp" }

// stage makes the temporary file or link, beside the real one.
func (r *replacement) stage(ctx context.Context, client *sftp.Client) (err error) {
	dir, _ := path.Split(r.path)
	temporary := dir + temporaryName()
	if r.link != "" {
		err = client.Symlink(r.link, temporary)
		if err == nil {
			r.temporary = temporary
		}
		return pathError(r.path, err)
	}
	var file *sftp.File
	err = r.withHandle(ctx, func() (err error) {
		file, err = client.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
		return err
	}, func() error {
		r.temporary = temporary
		if err := r.fill(ctx, file); err != nil || r.time.IsZero() {
			return cmp.Or(err, file.Close())
		}
		return together(file.Close, func() error { return client.Chtimes(temporary, r.time, r.time) })
	})
	if file == nil && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: the folder does not exist", r.path)
	}
	return pathError(r.path, err)
}

// fill gives the file its owner, content and mode.
func (r *replacement) fill(ctx context.Context, file *sftp.File) error {
	send := func() error { return r.send(ctx, file) }
	if r.underUmask && r.mode&0o044 == 0o044 {
		// The server's own mode shows it to nobody else, so the content need not wait for the umask.
		return together(send, func() error { return r.applyUmask(file) })
	}
	if err := r.restrict(file); err != nil {
		return err
	}
	chmod := func() error { return file.Chmod(r.mode) }
	if r.mode == r.mode.Perm() {
		return together(send, chmod)
	}
	if err := send(); err != nil { // first, because a write clears the set-id bits
		return err
	}
	return chmod()
}

// restrict keeps those who may not read the finished file from reading it while it is written.
func (r *replacement) restrict(file *sftp.File) error {
	private := func() error { return file.Chmod(0o600) }
	switch {
	case r.old != nil:
		return together(private, func() error { return keepOwner(file, r.old) })
	case r.underUmask && r.mode&0o077 != 0:
		return r.applyUmask(file)
	case r.mode&0o004 == 0:
		return private()
	}
	return nil
}

// applyUmask gives a new file its mode, less the host's umask. The server has just made it as 0666 under that umask.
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

// checkGroupGainsNothing refuses to keep a mode that may come from an ACL which is lost.
// The group's bits of such a mode are the ACL's mask, and would become the group's own rights.
func (r *replacement) checkGroupGainsNothing() error {
	group := r.mode >> 3 & 0o7
	others := r.mode & 0o7
	if !r.keepsMode || r.aclIsSafe || group&^others == 0 {
		return nil
	}
	return fmt.Errorf("%s may have an ACL that cannot be kept on this host, and its group would then gain access; "+
		"to replace it anyway, give its mode, which is %s", r.path, octal(r.mode))
}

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
	packets = sync.Pool{New: func() any { return new([packetSize]byte) }}
	zeros   [packetSize]byte
)

// send writes the content, with many packets on their way at once.
func (r *replacement) send(ctx context.Context, file *sftp.File) error {
	content := r.content()
	if r.size <= packetSize {
		packet := make([]byte, r.size)
		if err := r.read(ctx, content, packet); err != nil || r.size == 0 {
			return err
		}
		_, err := file.WriteAt(packet, 0)
		return err
	}
	writes, ctx := errgroup.WithContext(ctx)
	writes.SetLimit(packetsAtOnce)
	for offset := int64(0); offset < r.size; offset += packetSize {
		buffer := packets.Get().(*[packetSize]byte)
		packet := buffer[:min(packetSize, r.size-offset)]
		if err := r.read(ctx, content, packet); err != nil {
			return cmp.Or(writes.Wait(), err)
		}
		// The last packet is always sent, since it sets the size.
		if r.sparse && offset+packetSize < r.size && bytes.Equal(packet, zeros[:]) {
			packets.Put(buffer)
			continue
		}
		writes.Go(func() error {
			defer packets.Put(buffer)
			_, err := file.WriteAt(packet, offset)
			return err
		})
	}
	return writes.Wait()
}

func (r *replacement) read(ctx context.Context, content io.Reader, packet []byte) error {
	_, err := io.ReadFull(content, packet)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the local file shrank while it was being copied")
	}
	if err == nil {
		_, err = meter{ctx, r.Progress}.Write(packet)
	}
	return err
}

func (r *replacement) rename(client *sftp.Client) error {
	rename := client.Rename
	if _, ok := client.HasExtension("posix-rename@openssh.com"); ok {
		rename = client.PosixRename
	}
	if err := rename(r.temporary, r.path); err != nil {
		return pathError(r.path, err)
	}
	r.temporary = ""
	r.tally.arrived(r.size)
	for _, loss := range r.losses {
		r.conn.Note("%s: %s", r.path, loss)
	}
	return nil
}

func (r *replacement) discard(client *sftp.Client) {
	if r.temporary != "" {
		_ = client.Remove(r.temporary) // the copy has already failed
	}
}
