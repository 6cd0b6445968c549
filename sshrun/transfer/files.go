// Package transfer copies files to and from a host over SFTP.
//
// [Open] returns a host's [Files]. To upload, list the local files once with [ListUpload], and give the result to
// [Files.Upload] on each host. Every file appears whole or not at all, and a file that is replaced keeps its owner,
// mode, ACL and extended attributes.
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

// Files is a host's file system, over SFTP. It lasts as long as its Conn.
// Remote paths that are relative, or start with ~/, begin at the login user's home.
type Files struct {
	// Progress, if set, is told each number of bytes copied, from any goroutine.
	Progress func(bytes int)
	// Destination, if set, lets a retry of a folder's upload go to the same place as the first try.
	Destination Destination

	conn *sshrun.Conn
	as   sshrun.As
	// shellless is set once the host has shown that it runs no command.
	shellless atomic.Bool
	// handles counts the files and folders that are open on the host.
	handles  *window
	listings listingWatches
	server   *sshrun.SFTP
}

// A Destination remembers that the upload of a folder has made its remote path. Without
// that, a retry of copying "site" to "www" would find that "www" exists, and would go into "www/site".
type Destination interface {
	// WasMade reports whether an unfinished earlier try called Record.
	WasMade() bool
	// Record is called before the upload writes anything, if the remote path stands for the folder itself.
	Record() error
}

// Open starts an SFTP server on the host. A terminal is used only with sudo.
func Open(ctx context.Context, conn *sshrun.Conn, as sshrun.As) (f *Files, err error) {
	as.TTY = as.TTY && as.Sudo
	as.Mark = ""
	f = &Files{conn: conn, as: as, handles: newWindow(mostHandles)}
	f.server, err = conn.SFTP(ctx, sshrun.SFTPOptions{
		As:     as,
		Client: []sftp.ClientOption{sftp.MaxPacket(packetSize), sftp.MaxConcurrentRequestsPerFile(packetsAtOnce)},
		Filter: func(replies io.Reader, requests io.WriteCloser) (io.Reader, io.WriteCloser) {
			return &listingMeter{replies: replies, listingWatches: &f.listings}, newGatherer(requests)
		},
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// do runs SFTP calls, which must run no command.
func (f *Files) do(ctx context.Context, calls func(*sftp.Client) error) error {
	return f.server.Do(ctx, calls)
}

func fromHome(path string) string {
	if path == "~" || path == "" {
		return "."
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return "./" + rest
	}
	return path
}

// A localError is about a file on this machine, and names it.
type localError struct{ error }

func (e localError) Unwrap() error { return e.error }

// pathError names the remote path that err is about.
func pathError(path string, err error) error {
	if _, local := errors.AsType[localError](err); err == nil || local {
		return err
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if isFailure(err) {
		err = errors.New("the host reports a failure; its disk may be full or read-only")
	}
	return fmt.Errorf("%s: %w", path, err)
}

// A meter counts the bytes of a copy, and stops it when its context ends.
type meter struct {
	ctx      context.Context
	progress func(int)
}

func (m meter) Write(b []byte) (int, error) {
	if m.progress != nil {
		m.progress(len(b))
	}
	return len(b), m.ctx.Err()
}
