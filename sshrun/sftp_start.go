package sshrun

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"

	"github.com/cloudroster/roster/internal/base/capped"
)

// An sftpServer is an SFTP server on the host, and the client that talks to it.
type sftpServer struct {
	client *sftp.Client
	stop   func() error
}

// An sftpSession carries the bytes of an SFTP server.
type sftpSession struct {
	replies  io.Reader
	requests io.WriteCloser
	// stop frees the session. It returns why the server did not start, if that is known.
	stop func() error
}

// preambleTimeout is how long a host may be silent between printing text and starting its SFTP server. A host that
// stays silent for longer is probably running a forced command that waits for input.
const preambleTimeout = 5 * time.Second

func (c *Conn) startSFTP(ctx context.Context, o SFTPOptions) (*sftpServer, error) {
	defer c.closeOnCancel(ctx, 0)()
	s, err := c.openSFTPSession(ctx, o.As)
	if err != nil {
		return nil, err
	}
	stop := sync.OnceValue(s.stop)
	timeout := time.AfterFunc(c.options.RequestTimeout, func() {
		_ = stop() // its error is read below
		c.closeAsSilent(c.options.RequestTimeout)
	})
	defer timeout.Stop()
	replies := &preambleSkipper{
		reader: bufio.NewReaderSize(s.replies, 16),
		onSkip: func() { timeout.Reset(preambleTimeout) },
	}
	reader := io.Reader(replies)
	writer := s.requests
	if o.Filter != nil {
		reader, writer = o.Filter(reader, writer)
	}
	client, err := sftp.NewClientPipe(reader, writer, o.Client...)
	if err == nil {
		return &sftpServer{client, stop}, nil
	}
	cause := stop()
	preamble := replies.preamble.String()
	switch {
	case ctx.Err() != nil:
		return nil, c.canceledBeforeStart(ctx)
	case cause != nil:
		return nil, cause
	case c.Dropped() && preamble == "":
		return nil, c.lostError()
	}
	if err := wrongUserError(replies.preamble.Raw()); err != nil {
		return nil, err
	}
	if preamble == "" && c.passwordHasExpired(ctx) {
		return nil, errors.New("SFTP did not start, because the user's password has expired; change it with roster ssh")
	}
	return nil, fmt.Errorf("SFTP did not start, and the host said: %s; "+
		"check that it has an SFTP server, and that this user has no forced command", cmp.Or(preamble, "nothing"))
}

// passwordHasExpired reports whether the server refuses commands for that reason. It says so only on stderr,
// which it drops for a subsystem.
func (c *Conn) passwordHasExpired(ctx context.Context) bool {
	if c.options.Raw {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, preambleTimeout)
	defer cancel()
	var stderr capped.Message
	err := c.Run(ctx, Command{Line: "true", Helper: true, Stderr: &stderr})
	return err != nil && strings.Contains(err.Error()+stderr.String(), "password has expired")
}

// A preambleSkipper skips what a login shell's startup files print before an SFTP server starts.
// The preamble is text, whereas the server's first packet starts with a zero byte.
type preambleSkipper struct {
	reader   *bufio.Reader
	onSkip   func() // called for each byte of the preamble
	preamble capped.Message
	done     bool
}

func (r *preambleSkipper) Read(b []byte) (int, error) {
	for !r.done {
		next, err := r.reader.ReadByte()
		if err != nil {
			return 0, err
		}
		r.done = next == 0
		if r.done {
			_ = r.reader.UnreadByte() // it cannot fail just after ReadByte
		} else {
			_, _ = r.preamble.Write([]byte{next})
			r.onSkip()
		}
	}
	return r.reader.Read(b)
}

func (c *Conn) openSFTPSession(ctx context.Context, as As) (sftpSession, error) {
	if c.SwitchesUser(as) {
		return c.sudoSFTPSession(as), nil
	}
	s, err := c.openSession(ctx)
	if err != nil {
		return sftpSession{}, err
	}
	go copyOutput(io.Discard, s.Stderr())
	if err := c.request(s, "subsystem", struct{ Name string }{"sftp"}, "SFTP"); err != nil {
		s.release()
		return sftpSession{}, err
	}
	stop := func() error {
		s.release()
		return nil
	}
	return sftpSession{replies: s, requests: s, stop: stop}, nil
}

// sudoSFTPSession runs OpenSSH's own server as a command, since a subsystem cannot change user.
func (c *Conn) sudoSFTPSession(as As) sftpSession {
	replies, stdout := io.Pipe()
	stdin, requests := io.Pipe()
	ended := make(chan error, 1)
	hangUp := make(chan struct{})
	go func() {
		err := c.Run(context.Background(), Command{
			Line:   script("sftp_server"),
			Sh:     true,
			As:     as,
			Stdin:  stdin,
			Stdout: stdout,
			Binary: true,
			Helper: true,
			hangUp: hangUp,
		})
		if exit := CommandExit(err); exit != nil && exit.Code == 127 {
			err = errors.New("copying with sudo needs OpenSSH's sftp-server, which the host does not have")
		}
		stdin.Close()
		stdout.Close()
		ended <- err
	}()
	stop := func() error {
		close(hangUp)
		requests.Close()
		replies.Close()
		return <-ended
	}
	return sftpSession{replies: replies, requests: requests, stop: stop}
}
