package sshrun

import (
	"context"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// longestLookup bounds the wait for a cloud's answer under AcceptNew, which can do without one.
const longestLookup = 5 * time.Second

// A lookup asks once for the keys that a host has published. All attempts of one login share it.
type lookup struct {
	// start begins the request, unless that has been done.
	start func()
	done  chan struct{}
	keys  []ssh.PublicKey
	err   error
}

func (d *Dialer) newLookup(ctx context.Context, t *Target) *lookup {
	timeout := d.timeoutFor(t)
	if t.Trust.Policy != Strict {
		timeout = min(timeout/3, longestLookup)
	}
	l := &lookup{done: make(chan struct{})}
	l.start = sync.OnceFunc(func() {
		go func() {
			defer close(l.done)
			if t.Trust.Published == nil {
				return
			}
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			l.keys, l.err = t.Trust.Published(ctx)
		}()
	})
	return l
}

// wait returns the keys once the cloud has answered or failed.
func (l *lookup) wait() []ssh.PublicKey {
	l.start()
	<-l.done
	return l.keys
}

// answered returns the keys if the cloud has already answered.
func (l *lookup) answered() []ssh.PublicKey {
	if closed(l.done) {
		return l.keys
	}
	return nil
}
