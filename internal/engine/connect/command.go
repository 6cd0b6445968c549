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
	t.Proxy = &login.Proxy{
		Command: func(_ context.Context, user string) (*exec.Cmd, error) {
			shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
			return exec.Command(shell, "-c", "exec "+sshopt.Expand(command, e.routeTokens(user))), nil
		},
		PassesSocket: isYes(e.options.first("proxyusefdpass")),
		Transient:    func(err error) bool { return errors.Is(err, login.ErrProxyDropped) },
	}
	if t.Pacer != nil {
		return
	}
	if c.startLimiters[command] == nil {
		c.startLimiters[command] = &startLimiter{ended: make(chan struct{})}
	}
	t.Pacer = c.startLimiters[command]
}

// maxStarting is below the ten logins at once from which sshd's default MaxStartups drops connections.
const maxStarting = 8

// A startLimiter limits how many logins go through one proxy command at once, from the time that its bastion has dropped
// one. Each run of such a command logs in to the bastion by itself. It implements login.Pacer.
type startLimiter struct {
	mu        sync.Mutex
	isLimited bool
	starting  int
	// ended is closed and replaced whenever an attempt ends.
	ended chan struct{}
}

// Wait blocks until an attempt may start.
func (l *startLimiter) Wait(ctx context.Context) error {
	for {
		l.mu.Lock()
		mayStart := !l.isLimited || l.starting < maxStarting
		if mayStart {
			l.starting++
		}
		ended := l.ended
		l.mu.Unlock()
		if mayStart {
			return nil
		}
		select {
		case <-ended:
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
	l.isLimited = l.isLimited || errors.Is(err, login.ErrProxyDropped)
	close(l.ended)
	l.ended = make(chan struct{})
	return false
}
