package sshrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// cleanupGrace is how long an interrupted copy has to remove its temporary file.
const cleanupGrace = 3 * time.Second

// Files is a host's file system, over SFTP. It lasts as long as its Conn.
// Remote paths that are relative, or start with ~/, begin at the login user's home.
type Files struct {
	// Progress, if set, is told each number of bytes copied, from any goroutine.
	Progress func(bytes int)

	conn   *Conn
	client *sftp.Client
}

// Files starts an SFTP server on the host. A terminal is used only with sudo.
func (c *Conn) Files(ctx context.Context, as As) (*Files, error) {
	defer c.closeAfter(ctx, 0)()
	defer c.expectAnswer()()
	c.busy.Store(true)
	start := c.subsystem
	if as.Sudo {
		start = func(context.Context) (io.Reader, io.WriteCloser, error) { return c.sudoServer(as) }
	}
	r, w, err := start(ctx)
	if err != nil {
		return nil, err
	}
	client, err := sftp.NewClientPipe(r, w, sftp.UseConcurrentWrites(true))
	switch cause, explained := errors.AsType[serverError](err); {
	case err == nil:
		return &Files{conn: c, client: client}, nil
	case ctx.Err() != nil:
		return nil, c.notStarted(ctx)
	case c.dead():
		return nil, c.lost()
	case explained:
		return nil, cause.error
	}
	return nil, fmt.Errorf("SFTP did not start (%w); check that this user's login prints nothing and has no forced command", err)
}

func (c *Conn) subsystem(ctx context.Context) (io.Reader, io.WriteCloser, error) {
	channel, requests, err := c.openSession(ctx)
	if err != nil {
		return nil, nil, err
	}
	go ssh.DiscardRequests(requests)
	go pump(io.Discard, channel.Stderr())
	return channel, channel, c.request(channel, "subsystem", struct{ Name string }{"sftp"}, "SFTP")
}

// A serverError is why an SFTP server under sudo ended.
type serverError struct{ error }

// sudoServer runs OpenSSH's own server as a command, since a subsystem cannot change user.
func (c *Conn) sudoServer(as As) (io.Reader, io.WriteCloser, error) {
	const find = `for d in /usr/lib/openssh /usr/libexec/openssh /usr/lib/ssh /usr/libexec/ssh /usr/libexec /usr/lib; do ` +
		`[ -x $d/sftp-server ] && exec $d/sftp-server; done; exit 127`
	replies, stdout := io.Pipe()
	stdin, requests := io.Pipe()
	go func() {
		err := c.Run(context.Background(), Command{Line: "exec sh -c " + shellescape.Quote(find), As: as, rawTTY: true, Stdin: stdin, Stdout: stdout})
		if ResultOf(err).Exit == 127 && !errors.Is(err, ErrSudo) {
			err = errors.New("copying with sudo needs OpenSSH's sftp-server, which the host does not have")
		}
		err = serverError{cmp.Or(err, io.EOF)}
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	return replies, bothEnds{requests, replies}, nil
}

// bothEnds also closes the replies, so that nothing stays blocked on a client that has gone.
type bothEnds struct {
	*io.PipeWriter
	replies *io.PipeReader
}

func (b bothEnds) Close() error { return errors.Join(b.PipeWriter.Close(), b.replies.Close()) }

// do runs SFTP calls under ctx, and gives their error its true status.
func (f *Files) do(ctx context.Context, calls func() error) error {
	if ctx.Err() != nil {
		return f.conn.notStarted(ctx)
	}
	defer f.conn.closeAfter(ctx, cleanupGrace)()
	f.conn.started.Store(true)
	err := calls()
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

// Read returns a regular file's content, cut at limit bytes, and its details.
// The error wraps fs.ErrNotExist if there is no such file.
func (f *Files) Read(ctx context.Context, path string, limit int64) (content []byte, info fs.FileInfo, err error) {
	err = f.do(ctx, func() error {
		path := fromHome(path)
		info, err = f.client.Stat(path)
		if err != nil {
			return pathError(path, err)
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
		file, err := f.client.Open(path)
		if err != nil {
			return pathError(path, err)
		}
		defer file.Close()
		content, err = io.ReadAll(io.LimitReader(file, limit))
		return pathError(path, err)
	})
	return content, info, err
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

func pathError(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	// Version 3 of the protocol has one code for every other error.
	if status, ok := errors.AsType[*sftp.StatusError](err); ok && status.FxCode() == sftp.ErrSSHFxFailure {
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
