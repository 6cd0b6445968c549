package sshrun

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/pkg/sftp"

	"github.com/cloudroster/roster/internal/base/capped"
)

// An sftpServer is an SFTP server on the host, and the client that talks to it.
type sftpServer struct {
	*sftp.Client
	stop func() error
}

// An sftpSession carries the bytes of an SFTP server.
type sftpSession struct {
	replies  io.Reader
	requests io.WriteCloser
	// stop frees the session. It returns why the server did not start, if that is known.
	stop func() error
}

// chatterPause is how long a host may be silent between printing something and starting
// its SFTP server. Past that, it is more likely a forced command that waits for input.
const chatterPause = 5 * time.Second

func (c *Conn) startSFTP(ctx context.Context, o SFTPOptions) (*sftpServer, error) {
	defer c.closeAfter(ctx, 0)()
	s, err := c.sftpSession(ctx, o.As)
	if err != nil {
		return nil, err
	}
	stop := sync.OnceValue(s.stop)
	overdue := time.AfterFunc(c.options.RequestTimeout, func() {
		_ = stop() // its error is read below
		c.silence.Store(int64(c.options.RequestTimeout))
		c.Close()
	})
	defer overdue.Stop()
	replies := &afterChatter{Reader: bufio.NewReaderSize(s.replies, 16), heard: func() { overdue.Reset(chatterPause) }}
	reader := io.Reader(replies)
	writer := s.requests
	if o.Filter != nil {
		reader, writer = o.Filter(reader, writer)
	}
	client, err := sftp.NewClientPipe(reader, writer, o.Client...)
	if err == nil {
		return &sftpServer{client, stop}, nil
	}
	switch cause, said := stop(), replies.said.String(); {
	case ctx.Err() != nil:
		return nil, c.notStarted(ctx)
	case cause != nil:
		return nil, cause
	case c.Dropped() && said == "":
		return nil, c.lost()
	default:
		return nil, cmp.Or(wrongUser(replies.said.Raw()),
			fmt.Errorf("SFTP did not start, and the host said: %s; check that it has an SFTP server, and that this user has no forced command", cmp.Or(said, "nothing")))
	}
}

// afterChatter passes over what a login shell's start-up files print before an SFTP
// server starts. That is text, and the server's first packet starts with a zero byte.
type afterChatter struct {
	*bufio.Reader
	heard func() // is called for each byte of that
	said  capped.Message
	begun bool
}

func (r *afterChatter) Read(b []byte) (int, error) {
	for !r.begun {
		next, err := r.ReadByte()
		if err != nil {
			return 0, err
		}
		r.begun = next == 0
		if r.begun {
			_ = r.UnreadByte() // it cannot fail just after ReadByte
		} else {
			_, _ = r.said.Write([]byte{next})
			r.heard()
		}
	}
	return r.Reader.Read(b)
}

func (c *Conn) sftpSession(ctx context.Context, as As) (sftpSession, error) {
	if c.SwitchesUser(as) {
		return c.sudoServer(as), nil
	}
	s, err := c.openSession(ctx)
	if err != nil {
		return sftpSession{}, err
	}
	go s.serve(ignore)
	go pump(io.Discard, s.Stderr())
	if err := c.request(s, "subsystem", struct{ Name string }{"sftp"}, "SFTP"); err != nil {
		s.release()
		return sftpSession{}, err
	}
	return sftpSession{s, s, func() error { s.release(); return nil }}, nil
}

// sudoServer runs OpenSSH's own server as a command, since a subsystem cannot change user.
func (c *Conn) sudoServer(as As) sftpSession {
	replies, stdout := io.Pipe()
	stdin, requests := io.Pipe()
	ended := make(chan error, 1)
	hangUp := make(chan struct{})
	go func() {
		err := c.Run(context.Background(), Command{Line: script("sftp_server"), Sh: true, As: as, Binary: true, Helper: true, Stdin: stdin, Stdout: stdout, hangUp: hangUp})
		if exit := OwnExit(err); exit != nil && exit.Code == 127 {
			err = errors.New("copying with sudo needs OpenSSH's sftp-server, which the host does not have")
		}
		stdin.Close()
		stdout.Close()
		ended <- err
	}()
	return sftpSession{replies, requests, func() error {
		close(hangUp)
		requests.Close()
		replies.Close()
		return <-ended
	}}
}
