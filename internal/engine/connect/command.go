package connect

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"

	"github.com/cloudroster/roster/internal/config/sshopt"
	"github.com/cloudroster/roster/sshrun/login"
)

// useProxyCommand makes a target connect through its endpoint's ProxyCommand, which it runs as ssh does. Addresses
// and user names were validated when they were read, so expanding the tokens cannot inject a shell command.
func (c *Connector) useProxyCommand(t *login.Target, e *endpoint) {
	command := e.route.ProxyCommand
	if c.startLimiters[command] == nil {
		c.startLimiters[command] = newStartLimiter()
	}
	limiter := c.startLimiters[command]
	t.Proxy = &login.Proxy{
		Command: func(_ context.Context, user string) (*exec.Cmd, error) {
			shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
			return exec.Command(shell, "-c", "exec "+sshopt.Expand(command, e.routeTokens(user))), nil
		},
		PassesSocket: isYes(e.options.first("proxyusefdpass")),
	}
	if t.Pacer == nil {
		t.Pacer = limiter
		t.Proxy.Transient = limiter.isTransient
	}
}

// maxStarting is below the ten logins at once from which sshd's default MaxStartups drops connections.
const maxStarting = 8

// A startLimiter limits how many logins go through one proxy command at once, from the time that its bastion has dropped
// one. Each run of such a command logs in to the bastion by itself. It implements login.Pacer.
type startLimiter struct {
	mu        sync.Mutex
	isLimited bool
	// hasWorked is set once a login has got through.
	hasWorked bool
	// starting counts the attempts in progress, and undecided those of them that wait in isTransient.
	starting, undecided int
	// changed is closed and replaced whenever those counts change in a way that may end a wait.
	changed chan struct{}
}

func newStartLimiter() *startLimiter { return &startLimiter{changed: make(chan struct{})} }

// notify wakes those that wait. The caller must hold l.mu.
func (l *startLimiter) notify() {
	close(l.changed)
	l.changed = make(chan struct{})
}

// isTransient reports whether an attempt that is ending with err may be repeated. If ssh gave no reason, the bastion may
// as well have refused the login, and repeating that could get this address banned. So it waits for the other attempts,
// to see whether any gets through.
func (l *startLimiter) isTransient(err error) bool {
	isSilent := errors.Is(err, login.ErrProxySilent)
	l.mu.Lock()
	defer l.mu.Unlock()
	if isSilent {
		l.undecided++
		l.notify()
		for !l.hasWorked && l.undecided < l.starting {
			changed := l.changed
			l.mu.Unlock()
			<-changed
			l.mu.Lock()
		}
		l.undecided--
	}
	wasDropped := errors.Is(err, login.ErrProxyDropped) || isSilent && l.hasWorked
	l.isLimited = l.isLimited || wasDropped
	return wasDropped
}

// Wait blocks until an attempt may start.
func (l *startLimiter) Wait(ctx context.Context) error {
	for {
		l.mu.Lock()
		mayStart := !l.isLimited || l.starting < maxStarting
		if mayStart {
			l.starting++
		}
		changed := l.changed
		l.mu.Unlock()
		if mayStart {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ShouldRetry notes that an attempt has ended. A dropped attempt counts as one, so that a dead bastion ends the retries.
func (l *startLimiter) ShouldRetry(err error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.starting--
	l.hasWorked = l.hasWorked || err == nil
	l.notify()
	return false
}
