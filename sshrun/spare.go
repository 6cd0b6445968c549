package sshrun

import (
	"context"
	"time"
)

// A spareSession is opened in the background, before it is needed.
type spareSession struct {
	// settled is closed once the attempt has ended. session is nil if it failed.
	settled chan struct{}
	session *session
}

// KeepSpareSession has the connection open each next session ahead of time, in the background, which saves every later
// command a round trip. It needs OpenSSH, and stops for good once the server has no session to spare.
//
// Opening a session is also how a command finds out, before it is sent, that the connection has died. With a spare
// session, a connection that died unnoticed in the last half minute makes the command Lost, and not Unreachable.
func (c *Conn) KeepSpareSession() {
	// Other servers may not put up with an unused session. Dropbear closes it whenever any command ends.
	c.keepsSpare.Store(c.serverIs("OpenSSH"))
	c.openSpare()
}

// openSpare begins to open a spare session, if one is wanted.
func (c *Conn) openSpare() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.keepsSpare.Load() || c.spare != nil || c.spareRefused {
		return
	}
	spare := &spareSession{settled: make(chan struct{})}
	c.spare = spare
	go func() {
		defer close(spare.settled)
		ctx := context.Background() // the request timeout limits the wait
		c.awaitClosing(ctx)
		s, err := c.trySession(ctx)
		spare.session = s
		c.mu.Lock()
		defer c.mu.Unlock()
		c.spareRefused = err != nil
	}()
}

// maxTrustedSilence is how long after the host's last word a connection is taken to be alive.
// With the default keepalive, only a machine that was asleep sees a longer silence.
const maxTrustedSilence = 30 * time.Second

// takeSpare returns the session that was opened ahead, or nil if there is none that can be used.
func (c *Conn) takeSpare(ctx context.Context) *session {
	c.mu.Lock()
	spare := c.spare
	c.spare = nil
	c.mu.Unlock()
	if spare == nil {
		return nil
	}
	if !waitFor(ctx, spare.settled) {
		go spare.release()
		return nil
	}
	s := spare.session
	// A server may close an unused session, as OpenSSH does with ChannelTimeout.
	if s == nil || isClosed(s.ended) || ctx.Err() != nil || c.Dropped() || c.link.SilentFor() > maxTrustedSilence {
		spare.release()
		return nil
	}
	return s
}

// release waits for the session to open, and then frees it.
func (spare *spareSession) release() {
	<-spare.settled
	if spare.session != nil {
		spare.session.release()
	}
}
