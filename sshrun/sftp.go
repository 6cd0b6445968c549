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

// An SFTP is an SFTP server on the host. It lasts as long as its Conn. To copy files, use package transfer.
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

// SFTP starts an SFTP server on the host.
func (c *Conn) SFTP(ctx context.Context, options SFTPOptions) (*SFTP, error) {
	s := &SFTP{conn: c, options: options}
	_, err := s.client(ctx)
	return s, err
}

// client returns the server's client. It starts the server first if it is not running.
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
	return s.server.client, nil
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
		_ = s.server.stop() // stop reports only a failure to start, and this server started
		s.server = nil
		s.inUse.Unlock()
	}
	return len(idle) > 0
}

// Do runs SFTP calls under ctx. If they fail because ctx ended or the connection dropped, the error has the matching
// [Status]. The calls must not run a command on the connection.
func (s *SFTP) Do(ctx context.Context, calls func(*sftp.Client) error) error {
	if ctx.Err() != nil {
		return s.conn.canceledBeforeStart(ctx)
	}
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	client, err := s.client(ctx)
	if err != nil {
		return err
	}
	defer s.conn.closeOnCancel(ctx, CleanupGrace)()
	s.conn.started.Store(true)
	err = calls(client)
	_, hasStatus := errors.AsType[*Error](err)
	switch {
	case err == nil || hasStatus:
		return err
	case ctx.Err() != nil:
		return stopError(ctx, !s.conn.Dropped())
	case s.conn.Dropped() || errors.Is(err, sftp.ErrSSHFxConnectionLost):
		return s.conn.lostError()
	}
	return err
}
