package sshrun

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pkg/sftp"
)

// An sftpServer is an SFTP server on the host, and the client that talks to it.
type sftpServer struct {
	*sftp.Client
	// stop frees its session.
	stop func()
}

// packetSize is the most that the client reads or writes in one request. Every server must accept it.
const packetSize = 32 << 10

func (c *Conn) startSFTP(ctx context.Context, as As) (*sftpServer, error) {
	defer c.closeAfter(ctx, 0)()
	defer c.expectAnswer()()
	start := c.subsystem
	if c.switchesUser(as) {
		start = func(context.Context) (io.Reader, io.WriteCloser, func(), error) { return c.sudoServer(as) }
	}
	r, w, stop, err := start(ctx)
	if err != nil {
		return nil, err
	}
	replies := &afterChatter{Reader: bufio.NewReaderSize(r, 16)}
	client, err := sftp.NewClientPipe(replies, w, sftp.UseConcurrentWrites(true), sftp.MaxPacket(packetSize))
	if err == nil {
		return &sftpServer{client, stop}, nil
	}
	stop()
	switch cause, explained := errors.AsType[serverError](err); {
	case ctx.Err() != nil:
		return nil, c.notStarted(ctx)
	case c.dead():
		return nil, c.lost()
	case explained:
		return nil, cause.error
	}
	return nil, cmp.Or(wrongUser(replies.said.raw()),
		fmt.Errorf("SFTP did not start, and the host said: %s; check that it has an SFTP server, and that this user has no forced command", cmp.Or(replies.said.String(), "nothing")))
}

// afterChatter passes over what a login shell's start-up files print before an SFTP
// server starts. That is text, and the server's first packet starts with a zero byte.
type afterChatter struct {
	*bufio.Reader
	said  tail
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
		}
	}
	return r.Reader.Read(b)
}

func (c *Conn) subsystem(ctx context.Context) (replies io.Reader, requests io.WriteCloser, stop func(), err error) {
	s, err := c.openSession(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	go s.serve(ignore)
	go pump(io.Discard, s.Stderr())
	if err := c.request(s, "subsystem", struct{ Name string }{"sftp"}, "SFTP"); err != nil {
		s.release()
		return nil, nil, nil, err
	}
	return s, s, s.release, nil
}

// A serverError is why an SFTP server under sudo ended.
type serverError struct{ error }

// sudoServer runs OpenSSH's own server as a command, since a subsystem cannot change user.
func (c *Conn) sudoServer(as As) (io.Reader, io.WriteCloser, func(), error) {
	const find = `for d in /usr/lib/openssh /usr/libexec/openssh /usr/lib/ssh /usr/libexec/ssh /usr/libexec /usr/lib; do ` +
		`[ -x $d/sftp-server ] && exec $d/sftp-server; done; exit 127`
	replies, stdout := io.Pipe()
	stdin, requests := io.Pipe()
	ended, hangUp := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		err := c.Run(context.Background(), Command{Line: find, Sh: true, As: as, rawTTY: true, ours: true, Stdin: stdin, Stdout: stdout, hangUp: hangUp})
		if exit := ownExit(err); exit != nil && exit.Code == 127 {
			err = errors.New("copying with sudo needs OpenSSH's sftp-server, which the host does not have")
		}
		err = serverError{cmp.Or(err, io.EOF)}
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	stop := func() {
		requests.Close()
		replies.Close()
		close(hangUp)
		<-ended
	}
	return replies, requests, stop, nil
}
