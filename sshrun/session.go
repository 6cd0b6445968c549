package sshrun

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/retry"
)

// A session is a channel for one command or subsystem.
//
// A server allows a connection only so many at once, and with MaxSessions 1 just
// one. It counts a session until both sides have closed it.
type session struct {
	ssh.Channel
	conn     *Conn
	requests <-chan *ssh.Request
	// ended is closed once the server has closed the channel.
	ended chan struct{}
}

// serve shows each of the server's requests to look, and refuses it. It returns when the session has ended.
func (s *session) serve(look func(*ssh.Request)) {
	defer close(s.ended)
	for r := range s.requests {
		look(r)
		_ = r.Reply(false, nil)
	}
}

func ignore(*ssh.Request) {}

// release closes the session without waiting. The next one that is opened waits instead.
func (s *session) release() {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.conn.closing = append(s.conn.closing, s)
	go s.Close() // it may block behind a full socket, until the link is closed
}

// ErrNoSession is a server's refusal of one more session.
var ErrNoSession = errors.New("the server refused a session")

// openSession opens a channel on which nothing has been started yet. Call serve on it.
// Where the server has room, it takes one round trip.
func (c *Conn) openSession(ctx context.Context) (s *session, err error) {
	const tries = 6
	for try := range tries {
		c.awaitClosing(ctx)
		s, err = c.trySession(ctx)
		if !errors.Is(err, ErrNoSession) {
			return s, err
		}
		// sshd frees a session a moment after it has closed it, so a refusal is not final.
		if !c.stopIdleSFTP() && !retry.Sleep(ctx, time.Duration(try*try)*20*time.Millisecond) {
			return nil, c.notStarted(ctx)
		}
	}
	return nil, err
}

// awaitClosing waits for the server to close the released sessions. As a rule it has done so already.
func (c *Conn) awaitClosing(ctx context.Context) {
	c.mu.Lock()
	closing := c.closing
	c.closing = nil
	c.mu.Unlock()
	if len(closing) == 0 {
		return
	}
	// One whose command has not exited may never close. The server can still have room for another.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for _, s := range closing {
		waitFor(ctx, s.ended)
	}
}

func (c *Conn) trySession(ctx context.Context) (*session, error) {
	if ctx.Err() != nil {
		return nil, c.notStarted(ctx)
	}
	defer c.expectAnswer()()
	channel, requests, err := c.client.OpenChannel("session", nil)
	s := &session{channel, c, requests, make(chan struct{})}
	switch refusal, answered := errors.AsType[*ssh.OpenChannelError](err); {
	case ctx.Err() != nil:
		if err == nil {
			go s.serve(ignore)
			s.release()
		}
		return nil, c.notStarted(ctx)
	case answered:
		return nil, fmt.Errorf("%w: %s", ErrNoSession, refusal.Message)
	case err != nil:
		return nil, c.lost()
	}
	return s, nil
}
