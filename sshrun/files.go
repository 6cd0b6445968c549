package sshrun

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
)

// cleanupGrace is how long an interrupted copy has to remove its temporary file.
const cleanupGrace = 3 * time.Second

// Files is a host's file system, over SFTP. It lasts as long as its Conn.
// Remote paths that are relative, or start with ~/, begin at the login user's home.
//
// Its server holds one of the connection's sessions. If a command needs that
// session while no call is using it, the server is stopped, and the next call starts another.
type Files struct {
	// Progress, if set, is told each number of bytes copied, from any goroutine.
	Progress func(bytes int)
	// Destination, if set, lets a retry of a folder's upload go to the same place as the first try.
	Destination Destination

	conn *Conn
	as   As
	// shellless is set once the host has shown that it runs no command.
	shellless atomic.Bool
	// handles counts the files and folders that are open on the host.
	handles  *window
	listings listingWatches

	// inUse is held for reading by each call, and for writing to stop the server.
	inUse    sync.RWMutex
	starting sync.Mutex
	server   *sftpServer
}

// A Destination remembers that the upload of a folder has made its remote path. Without
// that, a retry of copying "site" to "www" would find that "www" exists, and would go into "www/site".
type Destination interface {
	// WasMade reports whether an unfinished earlier try called Record.
	WasMade() bool
	// Record is called before the upload writes anything, if the remote path stands for the folder itself.
	Record() error
}

// Files starts an SFTP server on the host. A terminal is used only with sudo.
func (c *Conn) Files(ctx context.Context, as As) (*Files, error) {
	as.TTY, as.Mark = as.TTY && as.Sudo, ""
	f := &Files{conn: c, as: as, handles: newWindow(mostHandles)}
	_, err := f.client(ctx)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// client returns the client of the server, which it starts if none is running.
func (f *Files) client(ctx context.Context) (*sftp.Client, error) {
	f.starting.Lock()
	defer f.starting.Unlock()
	if f.server == nil {
		server, err := f.conn.startSFTP(ctx, f.as, &f.listings)
		if err != nil {
			return nil, err
		}
		f.server = server
		f.conn.mu.Lock()
		defer f.conn.mu.Unlock()
		f.conn.files = append(f.conn.files, f)
	}
	return f.server.Client, nil
}

// stopIdleFiles stops the SFTP servers that no call is using, and reports whether there were any.
func (c *Conn) stopIdleFiles() bool {
	var idle []*Files
	c.mu.Lock()
	c.files = slices.DeleteFunc(c.files, func(f *Files) bool {
		free := f.inUse.TryLock()
		if free {
			idle = append(idle, f)
		}
		return free
	})
	c.mu.Unlock()
	for _, f := range idle {
		_ = f.server.stop() // it did start, so it has nothing to report
		f.server = nil
		f.inUse.Unlock()
	}
	return len(idle) > 0
}

// do runs SFTP calls under ctx, and gives their error its true status. They must run no command.
func (f *Files) do(ctx context.Context, calls func(*sftp.Client) error) error {
	if ctx.Err() != nil {
		return f.conn.notStarted(ctx)
	}
	f.inUse.RLock()
	defer f.inUse.RUnlock()
	client, err := f.client(ctx)
	if err != nil {
		return err
	}
	defer f.conn.closeAfter(ctx, cleanupGrace)()
	f.conn.started.Store(true)
	err = calls(client)
	_, classified := errors.AsType[*Error](err)
	switch {
	case err == nil || classified:
		return err
	case ctx.Err() != nil:
		return stopped(ctx, !f.conn.dead())
	case f.conn.dead() || errors.Is(err, sftp.ErrSSHFxConnectionLost):
		return f.conn.lost()
	}
	return err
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
