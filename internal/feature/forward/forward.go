// Package forward forwards local TCP ports through a host, as ssh's -L and -D do.
package forward

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/sshrun"
)

// A Forwarder forwards the connections to some local ports through one host.
type Forwarder struct {
	Ports []*Port
	// Login returns the connection to the host, and logs in if the last one has dropped.
	Login func(context.Context) (*sshrun.Conn, error)
	// Up is called after each login. Warn is called when the login drops, and when a connection cannot be made.
	Up   func(first bool)
	Warn func(message string)

	mu sync.Mutex
	// conn is nil while there is no login.
	conn *sshrun.Conn
	// changed is closed when conn is replaced.
	changed chan struct{}
}

const (
	// clientTimeout bounds how long a client waits for a login to the host, and for the host to connect onward.
	// It also bounds a SOCKS client's handshake.
	clientTimeout = 30 * time.Second
	// maxAuthFailures is how many refused logins end the forwarding. A host that is booting may refuse one or two,
	// but more would risk a ban by tools such as fail2ban.
	maxAuthFailures = 3
	// reconnectDelay is the pause after a drop, so that a host which drops each login at once is not flooded with more.
	reconnectDelay = 250 * time.Millisecond
	// minLoginBackoff and maxLoginBackoff bound the pause after a failed login.
	minLoginBackoff = 500 * time.Millisecond
	maxLoginBackoff = 10 * time.Second
)

// Serve forwards until ctx ends, or until the host no longer accepts the login. It then closes the ports.
func (f *Forwarder) Serve(ctx context.Context) error {
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f.changed = make(chan struct{})
	for _, port := range f.Ports {
		defer port.Close()
		for _, listener := range port.listeners {
			serving.Go(func() { f.accept(ctx, listener, port.To) })
		}
	}
	for first := true; ; first = false {
		conn, err := f.logIn(ctx)
		if err != nil {
			return err
		}
		f.setConn(conn)
		f.Up(first)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-conn.Done():
		}
		f.setConn(nil)
		conn.Close()
		f.Warn("the connection dropped; logging in again")
		if !retry.Sleep(ctx, reconnectDelay) {
			return ctx.Err()
		}
	}
}

// logIn retries until the host accepts the login. It gives up at a bad host key, or after maxAuthFailures.
func (f *Forwarder) logIn(ctx context.Context) (*sshrun.Conn, error) {
	backoff := retry.NewBackoff(minLoginBackoff, maxLoginBackoff)
	authFailures := 0
	for {
		conn, err := f.Login(ctx)
		if err == nil || ctx.Err() != nil {
			return conn, ctx.Err()
		}
		wait := backoff.Next()
		reason := sshrun.ResultOf(err).Reason
		if reason == sshrun.ReasonAuth {
			authFailures++
			wait = maxLoginBackoff
		}
		if sshrun.KeyRefused(err) || authFailures == maxAuthFailures {
			return nil, err
		}
		f.Warn(fmt.Sprintf("%v; trying again", err))
		if !retry.Sleep(ctx, wait) {
			return nil, ctx.Err()
		}
	}
}

// setConn replaces the connection to the host, and wakes the clients that are waiting in dial.
func (f *Forwarder) setConn(conn *sshrun.Conn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.changed)
	f.conn = conn
	f.changed = make(chan struct{})
}

// A connectFunc is [sshrun.Conn.Dial] or [sshrun.Conn.DialUnix].
type connectFunc func(conn *sshrun.Conn, ctx context.Context, address string) (sshrun.Stream, error)

// dial connects to an address from the host. While there is no login, it waits for one.
func (f *Forwarder) dial(ctx context.Context, connect connectFunc, address string) (sshrun.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	for {
		f.mu.Lock()
		conn := f.conn
		changed := f.changed
		f.mu.Unlock()
		if conn != nil {
			server, err := connect(conn, ctx, address)
			// If the login has dropped, none of the client's data was sent, so it can wait for the next login.
			if !errors.Is(err, sshrun.ErrDropped) {
				return server, err
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, fmt.Errorf("%s: there is no connection to the host", address)
		}
	}
}

func (f *Forwarder) accept(ctx context.Context, listener *net.TCPListener, to string) {
	for {
		client, err := listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // as when there are too many open files
			f.Warn(err.Error())
			retry.Sleep(ctx, time.Second)
		default:
			go f.serveClient(ctx, client, to)
		}
	}
}

func (f *Forwarder) serveClient(ctx context.Context, client *net.TCPConn, to string) {
	defer client.Close()
	// Until the whole reply has been sent, closing the connection resets it, so that the client cannot mistake a
	// truncated reply for a complete one. The reset is sent even if this process is killed.
	_ = client.SetLinger(lingerReset)
	stop := context.AfterFunc(ctx, func() { client.Close() })
	defer stop()
	var err error
	if to == "" {
		err = f.serveSOCKS(ctx, client)
	} else {
		err = f.serveFixed(ctx, client, to)
	}
	if err != nil && ctx.Err() == nil {
		f.Warn(err.Error())
	}
}

func (f *Forwarder) serveFixed(ctx context.Context, client *net.TCPConn, to string) error {
	connect := (*sshrun.Conn).Dial
	if strings.HasPrefix(to, "/") {
		connect = (*sshrun.Conn).DialUnix
	}
	server, err := f.dial(ctx, connect, to)
	if err != nil {
		return err
	}
	relay(client, client, server)
	return nil
}
