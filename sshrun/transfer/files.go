// Package transfer copies files to and from a host over SFTP.
//
// [Open] returns a host's [Files]. To upload, list the local files once with [ListUpload], and pass the result to
// [Files.Upload] on each host. Every file is written atomically, and a file that is replaced keeps its owner,
// mode, ACL and extended attributes. To change single files in a given order, see [Files.Edit].
package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/pkg/sftp"

	"github.com/cloudroster/roster/sshrun"
)

// Files is a host's file system, accessed over SFTP. It is usable until its Conn is closed.
// Remote paths that are relative, or start with ~/, are resolved from the login user's home folder.
type Files struct {
	// Progress, if set, is called with the size of each chunk that is copied. It may be called from any goroutine.
	Progress func(bytes int)
	// Destination, if set, makes a retry of a folder's upload use the same remote path as the first attempt.
	Destination Destination

	conn   *sshrun.Conn
	as     sshrun.As
	server *sshrun.SFTP
	// sftpOnly is set once the account has turned out to be unable to run commands.
	sftpOnly atomic.Bool
	// handles limits the number of files and folders that are open on the host.
	handles       *semaphore
	listingLimits listingLimits
}

// A Destination remembers that the upload of a folder has created its remote path. Without this record,
// a retry of copying "site" to "www" would find that "www" exists, and would copy into "www/site".
type Destination interface {
	// WasMade reports whether an earlier, unfinished attempt called Record.
	WasMade() bool
	// Record is called before the upload writes anything, if the remote path names the copy itself
	// and not the folder to copy into.
	Record() error
}

// Open starts an SFTP server on the host. A terminal is used only with sudo.
func Open(ctx context.Context, conn *sshrun.Conn, as sshrun.As) (f *Files, err error) {
	as.TTY = as.TTY && as.Sudo
	as.Mark = ""
	f = &Files{conn: conn, as: as, handles: newSemaphore(maxOpenHandles)}
	f.server, err = conn.SFTP(ctx, sshrun.SFTPOptions{
		As: as,
		Client: []sftp.ClientOption{
			sftp.MaxPacket(packetSize),
			sftp.MaxConcurrentRequestsPerFile(maxPacketsInFlight),
		},
		Filter: func(replies io.Reader, requests io.WriteCloser) (io.Reader, io.WriteCloser) {
			return &listingCounter{replies: replies, limits: &f.listingLimits}, newBatchWriter(requests)
		},
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// withClient passes the SFTP client to calls, which must not run a command on the host.
func (f *Files) withClient(ctx context.Context, calls func(*sftp.Client) error) error {
	return f.server.Do(ctx, calls)
}

// fromHome rewrites a leading ~ as a relative path, which the server resolves from the home folder.
func fromHome(path string) string {
	if path == "~" || path == "" {
		return "."
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return "./" + rest
	}
	return path
}

// A localError is about a file on this machine. It already names the file, so pathError adds no remote path to it.
type localError struct{ error }

func (e localError) Unwrap() error { return e.error }

// pathError prefixes err with the remote path that it is about. It returns nil if err is nil.
func pathError(path string, err error) error {
	if _, isLocal := errors.AsType[localError](err); err == nil || isLocal {
		return err
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if isGenericFailure(err) {
		err = errors.New("the host reports a failure; its disk may be full or read-only")
	}
	return fmt.Errorf("%s: %w", path, err)
}

// A progressWriter reports the bytes of a copy, and fails the copy once its context is canceled.
type progressWriter struct {
	ctx      context.Context
	progress func(int)
}

func (w progressWriter) Write(b []byte) (int, error) {
	if w.progress != nil {
		w.progress(len(b))
	}
	return len(b), w.ctx.Err()
}
