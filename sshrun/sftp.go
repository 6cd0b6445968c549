package sshrun

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/pkg/sftp"
)

// CleanupGrace is how long interrupted SFTP calls have to remove their temporary
// files, before the connection is closed.
const CleanupGrace = 3 * time.Second

// SFTPOptions say how to start an SFTP server and its client.
type SFTPOptions struct {
	As     As
	Client []sftp.ClientOption
	// Filter, if set, wraps the streams between the client and the server.
	Filter func(replies io.Reader, requests io.WriteCloser) (io.Reader, io.WriteCloser)
}

// An SFTP is a server on the host. It lasts as long as its Conn. To copy files, use package transfer.
//
// The server holds one of the connection's sessions. If a command needs that session
// while no call is using it, the server is stopped, and the next call starts another.
type SFTP struct {
	conn    *Conn
	options SFTPOptions

	// inUse is held for reading by each call, and for writing to stop the server.
	inUse    sync.RWMutex
	starting sync.Mutex
	server   *sftpServer
}

// SFTP starts a server.
func (c *Conn) SFTP(ctx context.Context, options SFTPOptions) (*SFTP, error) {
	s := &SFTP{conn: c, options: options}
	_, err := s.client(ctx)
	return s, err
}

// client returns the client of the server, which it starts if none is running.
func (s *SFTP) client(ctx context.Context) (*sftp.Client, error) {
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.server == nil {
		server, err := s.conn.startSFTP(ctx, s.options)
		if err != nil {
			return nil, err
		}
		s.server = server
		s.conn.mu.Lock()
		defer s.conn.mu.Unlock()
		s.conn.sftp = append(s.conn.sftp, s)
	}
	return s.server.Client, nil
}

// stopIdleSFTP stops the SFTP servers that no call is using, and reports whether there were any.
func (c *Conn) stopIdleSFTP() bool {
	var idle []*SFTP
	c.mu.Lock()
	c.sftp = slices.DeleteFunc(c.sftp, func(s *SFTP) bool {
		free := s.inUse.TryLock()
		if free {
			idle = append(idle, s)
		}
		return free
	})
	c.mu.Unlock()
	for _, s := range idle {
		_ = s.server.stop() // it did start, so it has nothing to report
		s.server = nil
		s.inUse.Unlock()
	}
	return len(idle) > 0
}

// Do runs SFTP calls under ctx, and gives their error its true status. The calls must run no command.
func (s *SFTP) Do(ctx context.Context, calls func(*sftp.Client) error) error {
	if ctx.Err() != nil {
		return s.conn.notStarted(ctx)
	}
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	client, err := s.client(ctx)
	if err != nil {
		return err
	}
	defer s.conn.closeAfter(ctx, CleanupGrace)()
	s.conn.started.Store(true)
	err = calls(client)
	_, classified := errors.AsType[*Error](err)
	switch {
	case err == nil || classified:
		return err
	case ctx.Err() != nil:
		return stopped(ctx, !s.conn.Dropped())
	case s.conn.Dropped() || errors.Is(err, sftp.ErrSSHFxConnectionLost):
		return s.conn.lost()
	}
	return err
}
