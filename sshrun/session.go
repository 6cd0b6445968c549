package sshrun

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/cloudroster/roster/internal/base/retry"
)

// A session is a channel for one command or subsystem.
//
// A server limits how many sessions a connection may have at once, to just one with MaxSessions 1. It counts a session
// until both sides have closed it.
type session struct {
	ssh.Channel
	conn *Conn
	// exited is closed when the exit status arrives, or the session ends without one.
	exited chan struct{}
	// exit is nil if there was no exit status. Its Code may be zero.
	exit *ExitError
	// ended is closed once the server has closed the channel.
	ended chan struct{}
}

// serve records the exit status, and declines the server's requests. It returns when the session has ended.
func (s *session) serve(requests <-chan *ssh.Request) {
	for r := range requests {
		if exit := parseExit(r); exit != nil && s.exit == nil {
			s.exit = exit
			close(s.exited)
		}
		_ = r.Reply(false, nil)
	}
	closeOnce(s.exited)
	close(s.ended)
}

func parseExit(r *ssh.Request) *ExitError {
	var status struct{ Code uint32 }
	var signal struct {
		Name string
		Rest []byte `ssh:"rest"`
	}
	switch {
	case r.Type == "exit-status" && ssh.Unmarshal(r.Payload, &status) == nil:
		return &ExitError{Code: int(status.Code)}
	case r.Type == "exit-signal" && ssh.Unmarshal(r.Payload, &signal) == nil:
		return &ExitError{Code: 128 + int(unix.SignalNum("SIG"+signal.Name)), Signal: signal.Name}
	}
	return nil
}

// release closes the session without waiting for the server. The next call of openSession waits instead.
func (s *session) release() {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.conn.closing = append(s.conn.closing, s)
	go s.Close() // it may block behind a full socket, until the link is closed
}

// ErrNoSession is a server's refusal of one more session.
var ErrNoSession = errors.New("the server refused a session")

// openSession returns a session on which nothing has been started yet. If the server is below its session limit,
// this takes one round trip, or none if the session was opened ahead.
func (c *Conn) openSession(ctx context.Context) (s *session, err error) {
	defer func() {
		if err == nil {
			c.openSpare()
		}
	}()
	if s = c.takeSpare(ctx); s != nil {
		return s, nil
	}
	const tries = 6
	backoff := retry.NewBackoff(20*time.Millisecond, 500*time.Millisecond)
	for range tries {
		c.awaitClosing(ctx)
		s, err = c.trySession(ctx)
		if !errors.Is(err, ErrNoSession) {
			return s, err
		}
		if c.stopIdleSFTP() {
			continue
		}
		// sshd frees a session a moment after it has closed it, so a refusal is not final.
		if !backoff.Wait(ctx) {
			return nil, c.canceledBeforeStart(ctx)
		}
	}
	return nil, err
}

// awaitClosing waits for the server to close the released sessions. Usually it has done so already.
func (c *Conn) awaitClosing(ctx context.Context) {
	c.mu.Lock()
	closing := c.closing
	c.closing = nil
	c.mu.Unlock()
	if len(closing) == 0 {
		return
	}
	// A session whose command has not exited may never close, so limit the wait. The server may still allow another.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for _, s := range closing {
		waitFor(ctx, s.ended)
	}
}

func (c *Conn) trySession(ctx context.Context) (*session, error) {
	if ctx.Err() != nil {
		return nil, c.canceledBeforeStart(ctx)
	}
	defer c.startRequestTimer()()
	channel, requests, err := c.client.OpenChannel("session", nil)
	s := &session{Channel: channel, conn: c, exited: make(chan struct{}), ended: make(chan struct{})}
	if err == nil {
		go s.serve(requests)
	}
	refusal, answered := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case ctx.Err() != nil:
		if err == nil {
			s.release()
		}
		return nil, c.canceledBeforeStart(ctx)
	case answered:
		return nil, fmt.Errorf("%w: %s", ErrNoSession, refusal.Message)
	case err != nil:
		return nil, c.lostError()
	}
	// Like ssh, do not wait for the replies. The server ignores a name that its AcceptEnv does not allow.
	for _, pair := range c.options.Env {
		name, value, _ := strings.Cut(pair, "=")
		_, _ = s.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{name, value}))
	}
	return s, nil
}
