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

	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/sshrun/internal/link"
)

// A Conn is an SSH connection that has logged in to one host.
type Conn struct {
	options ConnOptions
	client  *ssh.Client
	link    *link.Link
	ended   chan struct{}
	// started is set before the first request that may change the host.
	started atomic.Bool
	// hasLeftovers is set if a background process may still hold a command's output open.
	// The connection is then not reused for other work.
	hasLeftovers atomic.Bool
	// keepsSpare is set by KeepSpareSession.
	keepsSpare atomic.Bool
	// silentFor is the time.Duration for which the host did not respond, if the connection was closed for that reason.
	silentFor atomic.Int64

	// agentForwarded is set if the host may ask for the user's SSH agent.
	agentForwarded bool

	mu    sync.Mutex
	notes []string
	// closing holds the sessions that have been released, but that the server may not have freed yet.
	closing []*session
	// sftp holds the running SFTP servers. An idle one may be stopped to free its session.
	sftp []*SFTP
	// spare is the session that was opened ahead of its use, if there is one.
	spare *spareSession
	// spareRefused is set once the server has refused such a session.
	spareRefused bool
}

// ConnOptions are what a connection needs to know from its login.
type ConnOptions struct {
	// Raw is set for a host that cannot run sh. Every [Command] is then sent as typed.
	Raw bool
	// ForwardAgent, if set, is the socket of an SSH agent that commands on the host may use.
	ForwardAgent string
	// Env holds NAME=VALUE pairs that each session asks the server to set.
	Env []string
	// KeepAlive is how often a silent host is probed. Zero is never.
	KeepAlive time.Duration
	// RequestTimeout is how long the server may take to answer a request.
	RequestTimeout time.Duration
	// Redial logs in to the same host once more.
	Redial func(context.Context) (*Conn, error)
}

// NewConn takes ownership of a client that has logged in. Only package login should call it.
func NewConn(client *ssh.Client, l *link.Link, options ConnOptions) *Conn {
	c := &Conn{options: options, client: client, link: l, ended: make(chan struct{})}
	go func() {
		_ = client.Wait()
		close(c.ended)
		c.Close()
	}()
	if options.KeepAlive > 0 {
		go c.keepAlive(options.KeepAlive)
	}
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
	note := fmt.Sprintf(format, args...)
	switch {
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
// Any traffic counts as a reply, because the reply to the probe may be queued behind a large copy.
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
		if c.link.TakeActivity() || prompting.IsOpen() { // a tunnel may be waiting for the answer
			silent = 0
		}
		switch silent {
		case 1:
			go c.roundTrip()
		case misses:
			c.closeAsSilent(misses * interval)
			return
		}
	}
}

// closeAsSilent drops the connection, and records that the host had not responded for the given time.
func (c *Conn) closeAsSilent(silence time.Duration) {
	c.silentFor.Store(int64(silence))
	c.Close()
}

// roundTrip sends a keepalive, and returns when the server replies or the link is closed. A reply shows that everything
// that the server had queued earlier has arrived.
func (c *Conn) roundTrip() { _, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil) }

// closeOnCancel drops the connection a grace period after ctx ends, unless stop is called first. This unblocks the many
// calls of x/crypto/ssh that take no context.
func (c *Conn) closeOnCancel(ctx context.Context, grace time.Duration) (stop func()) {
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

// lostError returns the error for work whose connection or session ended before its outcome was known.
func (c *Conn) lostError() error {
	cause := c.lossCause()
	if !c.started.Load() {
		err := fmt.Errorf("%w after login, before anything started", cause)
		return &Error{Status: Unreachable, Reason: ReasonConnect, Err: err}
	}
	return &Error{Status: Lost, Err: cause}
}

func (c *Conn) lossCause() error {
	silence := time.Duration(c.silentFor.Load())
	switch {
	case silence > 0:
		return fmt.Errorf("the host was silent for %s", silence)
	case !c.Dropped():
		return errors.New("the session ended with no exit status")
	case c.link.Failure != nil && c.link.Failure() != nil:
		return fmt.Errorf("the connection dropped: %w", c.link.Failure())
	}
	return errors.New("the connection dropped")
}

// canceledBeforeStart returns the error for work whose context ended before it was sent.
func (c *Conn) canceledBeforeStart(ctx context.Context) error {
	if c.started.Load() || errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return stopError(ctx, true)
	}
	return &Error{Status: Skipped, Err: ErrInterrupted}
}

// request sends a session request and waits for the reply. If the server refuses, the error names the request as what.
func (c *Conn) request(channel ssh.Channel, kind string, payload any, what string) error {
	defer c.startRequestTimer()()
	var encoded []byte
	if payload != nil {
		encoded = ssh.Marshal(payload)
	}
	ok, err := channel.SendRequest(kind, true, encoded)
	switch {
	case err != nil:
		return c.lostError()
	case !ok:
		return errors.New("the server refused " + what)
	}
	return nil
}

// startRequestTimer drops the connection unless stop is called within the request timeout. Keepalives alone are not
// enough, because a hung server may still reply to them.
func (c *Conn) startRequestTimer() (stop func()) {
	return prompting.AfterFunc(c.options.RequestTimeout, func() { c.closeAsSilent(c.options.RequestTimeout) })
}
