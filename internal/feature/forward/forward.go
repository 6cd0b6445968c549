// Package forward carries local TCP ports through a host, as ssh's -L and -D do.
package forward

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// A Forwarder carries the connections to some local ports through one host.
type Forwarder struct {
	Ports []*Port
	// Login returns the connection to the host, and logs in if the last one has dropped.
	Login func(context.Context) (*sshrun.Conn, error)
	// Up is called after each login. Warn is told of each drop, and of each connection that could not be made.
	Up   func(first bool)
	Warn func(message string)

	mu   sync.Mutex
	conn *sshrun.Conn
	// changed is closed when conn is replaced.
	changed chan struct{}
}

const (
	// patience bounds a client's wait for a login and for the host's own connection.
	patience = 30 * time.Second
	// A host that is booting may refuse a login or two. More would risk a ban by tools such as fail2ban.
	maxRefusals  = 3
	longestPause = 10 * time.Second
)

// Serve forwards until ctx ends, or until the host no longer lets it in. It closes the ports.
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
		f.use(conn)
		f.Up(first)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-conn.Done():
		}
		f.use(nil)
		conn.Close()
		f.Warn("the connection dropped; logging in again")
		if !retry.Sleep(ctx, 250*time.Millisecond) { // or a host that drops each login at once would be hammered
			return ctx.Err()
		}
	}
}

// logIn keeps trying a host that does not answer.
func (f *Forwarder) logIn(ctx context.Context) (*sshrun.Conn, error) {
	pauses := retry.NewBackoff(500*time.Millisecond, longestPause)
	for refusals := 0; ; {
		conn, err := f.Login(ctx)
		if err == nil || ctx.Err() != nil {
			return conn, ctx.Err()
		}
		wait := pauses.Next()
		reason := sshrun.ResultOf(err).Reason
		if reason == sshrun.ReasonAuth {
			refusals = refusals + 1
			wait = longestPause
		}
		if reason == sshrun.ReasonHostKey || errors.Is(err, hostkey.ErrChanged) || refusals == maxRefusals {
			return nil, err
		}
		f.Warn(fmt.Sprintf("%v; trying again", err))
		if !retry.Sleep(ctx, wait) {
			return nil, ctx.Err()
		}
	}
}

func (f *Forwarder) use(conn *sshrun.Conn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.changed)
	f.conn = conn
	f.changed = make(chan struct{})
}

// dial connects to an address from the host. While there is no login, it waits for one.
func (f *Forwarder) dial(ctx context.Context, address string) (sshrun.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		f.mu.Lock()
		conn := f.conn
		changed := f.changed
		f.mu.Unlock()
		if conn != nil {
			server, err := conn.Dial(ctx, address)
			if !errors.Is(err, sshrun.ErrDropped) { // nothing of the client's was sent, so it can wait for the next login
				return server, err
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, fmt.Errorf("%s: the host is not logged in to", address)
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
	// Until its reply is known to be whole, closing resets the client. That holds even if this process is killed.
	_ = client.SetLinger(0)
	defer context.AfterFunc(ctx, func() { client.Close() })()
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
	server, err := f.dial(ctx, to)
	if err == nil {
		join(client, client, server)
	}
	return err
}
