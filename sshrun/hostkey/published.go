package hostkey

import (
	"context"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// longestLookup bounds the wait for a cloud's answer under AcceptNew, which can do without one.
const longestLookup = 5 * time.Second

// A Lookup asks once for the keys that a host has published. All attempts of one login share it.
type Lookup struct {
	// start begins the request, unless that has been done.
	start func()
	done  chan struct{}
	keys  []ssh.PublicKey
	err   error
}

// NewLookup prepares the request, for a login that may take up to timeout. It asks nothing yet.
func NewLookup(ctx context.Context, trust Trust, timeout time.Duration) *Lookup {
	if trust.Policy != Strict {
		timeout = min(timeout/3, longestLookup)
	}
	l := &Lookup{done: make(chan struct{})}
	l.start = sync.OnceFunc(func() {
		go func() {
			defer close(l.done)
			if trust.Published == nil {
				return
			}
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			l.keys, l.err = trust.Published(ctx)
		}()
	})
	return l
}

// wait returns the keys once the cloud has answered or failed.
func (l *Lookup) wait() []ssh.PublicKey {
	l.start()
	<-l.done
	return l.keys
}

// answered returns the keys if the cloud has already answered.
func (l *Lookup) answered() []ssh.PublicKey {
	select {
	case <-l.done:
		return l.keys
	default:
		return nil
	}
}
