package transfer

import (
	"io"
	"sync"
	"time"

	"github.com/pkg/sftp"
)

// A gatherer joins the writes that come while an earlier one is being sent. Thousands
// of small requests then cost a few SSH packets and system calls, and not two each.
type gatherer struct {
	to io.WriteCloser

	mu      sync.Mutex
	sent    sync.Cond
	waiting []byte
	spare   []byte
	sending bool
	err     error
}

// linger is how long a short write waits for others to join it. It is small beside any real round trip.
const linger = 500 * time.Microsecond

func newGatherer(to io.WriteCloser) *gatherer {
	g := &gatherer{to: to}
	g.sent.L = &g.mu
	return g
}

// Write returns before b is sent, so an error comes from a later call.
func (g *gatherer) Write(b []byte) (int, error) {
	const mostWaiting = 4 * packetSize
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.err == nil && len(g.waiting) > mostWaiting {
		g.sent.Wait()
	}
	if g.err != nil {
		// Not the error itself. That is io.EOF, which the library would take for the end of a file or of a folder.
		return 0, sftp.ErrSSHFxConnectionLost
	}
	g.waiting = append(g.waiting, b...)
	if !g.sending {
		g.sending = true
		go g.send()
	}
	return len(b), nil
}

// send ends when nothing waits.
// A write fails only when the session has ended, which also fails the calls that await a reply.
func (g *gatherer) send() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.err == nil && len(g.waiting) > 0 {
		if len(g.waiting) < packetSize {
			g.mu.Unlock()
			time.Sleep(linger)
			g.mu.Lock()
		}
		batch := g.waiting
		g.waiting = g.spare[:0]
		g.sent.Broadcast()
		g.mu.Unlock()
		_, err := g.to.Write(batch)
		g.mu.Lock()
		g.spare = batch
		g.err = err
	}
	g.sending = false
	g.sent.Broadcast()
}

func (g *gatherer) Close() error { return g.to.Close() }
