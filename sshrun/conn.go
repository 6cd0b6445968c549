package sshrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/sshrun/internal/link"
)

// A Conn is a login on one host.
type Conn struct {
	options ConnOptions
	client  *ssh.Client
	link    *link.Link
	ended   chan struct{}
	// started is set before the first request that may change the host.
	started atomic.Bool
	// busy is set once something may outlast the job: a background process that holds the output.
	busy    atomic.Bool
	silence atomic.Int64 // how long the host was silent, if that is why the link was closed

	// agent is set if the host may ask for the user's SSH agent.
	agent bool

	mu    sync.Mutex
	notes []string
	// closing are the sessions that roster is done with, and that the server may not have freed yet.
	closing []*session
	// sftp holds the SFTP servers that were started, any of which may be stopped to free its session.
	sftp []*SFTP
}

// ConnOptions are what a connection needs to know from its login.
type ConnOptions struct {
	// Raw is set for a host that cannot run sh. Every [Command] is then sent as typed.
	Raw bool
	// ForwardAgent, if set, is the socket of an SSH agent that commands on the host may use.
	ForwardAgent string
	// KeepAlive is how often a silent host is probed.
	KeepAlive time.Duration
	// RequestTimeout is how long the server may take to answer a request.
	RequestTimeout time.Duration
	// Redial logs in to the same host once more.
	Redial func(context.Context) (*Conn, error)
}

// NewConn takes over a client that has logged in. It is for package login.
func NewConn(client *ssh.Client, l *link.Link, options ConnOptions) *Conn {
	c := &Conn{options: options, client: client, link: l, ended: make(chan struct{})}
	go func() {
		_ = client.Wait()
		close(c.ended)
		c.Close()
	}()
	go c.keepAlive(options.KeepAlive)
	c.offerAgent()
	return c
}

// Close drops the connection. Remote commands are not signalled.
func (c *Conn) Close() { _ = c.link.Close() }

// Done returns a channel that is closed once the connection has ended, for whatever reason.
func (c *Conn) Done() <-chan struct{} { return c.ended }

// Note adds a remark to the host's Result.
func (c *Conn) Note(format string, args ...any) {
	const maxNotes = 20
	c.mu.Lock()
	defer c.mu.Unlock()
	switch note := fmt.Sprintf(format, args...); {
	case slices.Contains(c.notes, note):
	case len(c.notes) < maxNotes:
		c.notes = append(c.notes, note)
	case len(c.notes) == maxNotes:
		c.notes = append(c.notes, "and more")
	}
}

func (c *Conn) takeNotes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	notes := c.notes
	c.notes = nil
	return notes
}

// Dropped reports whether the connection is known to have ended.
func (c *Conn) Dropped() bool { return c.link.Broken() }

// keepAlive probes a silent host, and drops the connection after three intervals with nothing received.
// Any traffic counts as an answer, because the real one may be queued behind a large copy.
func (c *Conn) keepAlive(interval time.Duration) {
	const misses = 3
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for silent := 0; ; {
		select {
		case <-c.ended:
			return
		case <-ticker.C:
		}
		silent++
		if c.link.TakeActivity() {
			silent = 0
		}
		switch silent {
		case 1:
			go c.roundTrip()
		case misses:
			c.silence.Store(int64(misses * interval))
			c.Close()
			return
		}
	}
}

// roundTrip returns when the server has answered, and so has sent all that it
// queued before, or when the link is closed.
func (c *Conn) roundTrip() { _, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil) }

// closeAfter drops the connection a grace period after ctx ends, which unblocks
// the many calls of x/crypto/ssh that take no context.
func (c *Conn) closeAfter(ctx context.Context, grace time.Duration) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			c.Close()
		case <-done:
		}
	})
	return func() {
		cancel()
		close(done)
	}
}

// lost returns the error for work whose connection or session ended before its outcome was known.
func (c *Conn) lost() error {
	cause := errors.New("the connection dropped")
	if silence := time.Duration(c.silence.Load()); silence > 0 {
		cause = fmt.Errorf("the host was silent for %s", silence)
	} else if !c.Dropped() {
		cause = errors.New("the session ended with no exit status")
	} else if c.link.Failure != nil && c.link.Failure() != nil {
		cause = fmt.Errorf("the connection dropped: %w", c.link.Failure())
	}
	if !c.started.Load() {
		return &Error{Unreachable, ReasonConnect, fmt.Errorf("%w after login, before anything started", cause)}
	}
	return &Error{Status: Lost, Err: cause}
}

// notStarted is the error for work whose context ended before it was sent.
func (c *Conn) notStarted(ctx context.Context) error {
	if c.started.Load() || errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return stopped(ctx, true)
	}
	return &Error{Status: Skipped, Err: ErrInterrupted}
}

// request sends a session request and waits for the answer.
func (c *Conn) request(channel ssh.Channel, kind string, payload any, what string) error {
	defer c.expectAnswer()()
	var encoded []byte
	if payload != nil {
		encoded = ssh.Marshal(payload)
	}
	ok, err := channel.SendRequest(kind, true, encoded)
	switch {
	case err != nil:
		return c.lost()
	case !ok:
		return errors.New("the server refused " + what)
	}
	return nil
}

// expectAnswer drops the connection unless stop is called in time. A hung server
// may go on answering keepalives, so those alone would not notice it.
func (c *Conn) expectAnswer() (stop func()) {
	timer := time.AfterFunc(c.options.RequestTimeout, func() {
		c.silence.Store(int64(c.options.RequestTimeout))
		c.Close()
	})
	return func() { timer.Stop() }
}
