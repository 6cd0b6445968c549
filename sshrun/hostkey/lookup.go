package hostkey

import (
	"context"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/prompting"
)

// maxLookupWait limits the wait for the cloud's reply under AcceptNew, which can continue without one.
const maxLookupWait = 5 * time.Second

// A Lookup asks the cloud, at most once, for the host keys that an instance has published. All attempts of one login
// share it.
type Lookup struct {
	// start begins the request, unless it has already begun.
	start func()
	done  chan struct{}
	keys  []ssh.PublicKey
	err   error
}

// NewLookup prepares the request, for a login that may take up to timeout. It does not send the request yet.
func NewLookup(ctx context.Context, trust Trust, timeout time.Duration) *Lookup {
	if trust.Policy != Strict {
		timeout = min(timeout/3, maxLookupWait)
	}
	l := &Lookup{done: make(chan struct{})}
	l.start = sync.OnceFunc(func() {
		go func() {
			defer close(l.done)
			if trust.Published == nil {
				return
			}
			ctx, cancel := prompting.WithTimeout(ctx, timeout)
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

// keysIfDone returns the keys if the cloud has already answered, and otherwise nil. It does not block.
func (l *Lookup) keysIfDone() []ssh.PublicKey {
	select {
	case <-l.done:
		return l.keys
	default:
		return nil
	}
}
