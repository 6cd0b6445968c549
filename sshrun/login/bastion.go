package login

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/sshrun"
)

// A bastion is one attempt to log in to a jump host. All targets behind the jump host share the attempt, and the
// connection that it makes.
type bastion struct {
	ready chan struct{} // closed when the attempt has finished
	name  string
	conn  *sshrun.Conn
	err   error
	// retryAt is when a failed attempt may be retried. Zero means never.
	retryAt time.Time
}

func (b *bastion) finished() bool {
	select {
	case <-b.ready:
		return true
	default:
		return false
	}
}

// stale reports whether the attempt has finished and should be replaced by a new one.
func (b *bastion) stale() bool {
	if !b.finished() {
		return false
	}
	if b.err != nil {
		return !b.retryAt.IsZero() && time.Now().After(b.retryAt)
	}
	return b.conn.Dropped()
}

// firstBastion returns the shared connection to the first of choices that accepts a login.
func (d *Dialer) firstBastion(ctx context.Context, choices []*Target) (*bastion, error) {
	var failures bastionErrors
	for _, t := range choices {
		b := d.sharedBastion(t)
		select {
		case <-b.ready:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if b.err == nil {
			return b, nil
		}
		failures = append(failures, fmt.Errorf("jump host %s: %w", t.Name, b.err))
	}
	return nil, &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonGateway, Err: failures}
}

// sharedBastion returns the current attempt to log in to t. It starts a new attempt if there is none, or if the last
// one is stale.
func (d *Dialer) sharedBastion(t *Target) *bastion {
	d.mu.Lock()
	defer d.mu.Unlock()
	if b := d.bastions[t]; b != nil && !b.stale() {
		return b
	}
	b := &bastion{name: t.Name, ready: make(chan struct{})}
	d.bastions[t] = b
	go func() {
		defer close(b.ready)
		began := prompting.Now()
		if b.conn = d.joinMaster(d.ctx, t); b.conn != nil {
			return
		}
		b.conn, b.err = d.Dial(d.ctx, t)
		// A refused login is not retried until Refresh. A host that did not answer is not retried for a while,
		// so that a thousand targets do not each wait out its timeout.
		if !sshrun.Refused(b.err) {
			b.retryAt = time.Now().Add(4 * prompting.Since(began))
		}
	}()
	return b
}

// bastionErrors holds the error of each jump host that was tried.
type bastionErrors []error

func (e bastionErrors) Error() string {
	messages := make([]string, len(e))
	for i, err := range e {
		messages[i] = err.Error()
	}
	// One jump host may have been tried with several sets of keys, and have failed in the same way each time.
	return strings.Join(slices.Compact(messages), "; ")
}

func (e bastionErrors) Unwrap() []error { return e }

// forward opens a stream from the jump host to an address.
func (b *bastion) forward(ctx context.Context, address string) (sshrun.Stream, error) {
	channel, err := b.conn.Dial(ctx, address)
	if err == nil {
		return newRelay(channel), nil
	}
	refusal, answered := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case ctx.Err() != nil:
		return nil, timeoutError{"from jump host " + b.name}
	case !answered:
		cause := retryableError{errors.New("the connection dropped")}
		return nil, unreachable(sshrun.ReasonGateway, "jump host %s: %w", b.name, cause)
	case refusal.Reason == ssh.ConnectionFailed:
		cause := strings.ToLower(refusal.Message)
		return nil, unreachable(sshrun.ReasonConnect, "%s: %s, from jump host %s", address, cause, b.name)
	}
	const format = "jump host %s will not forward to %s (%s); check its AllowTcpForwarding and PermitOpen"
	return nil, unreachable(sshrun.ReasonGateway, format, b.name, address, refusal.Reason)
}

// Refresh prepares a long-lived Dialer for its next run. It rereads the pinned host keys, and allows failed jump hosts
// to be retried, because the user may have fixed either since the last run.
func (d *Dialer) Refresh() error {
	d.init()
	d.mu.Lock()
	maps.DeleteFunc(d.bastions, func(_ *Target, b *bastion) bool { return b.finished() && b.err != nil })
	d.mu.Unlock()
	if d.Pins == nil {
		return nil
	}
	return d.Pins.Refresh()
}

// DropJumps closes the shared connections to the jump hosts that match, so that the next use logs in
// again. Call it after a jump host has rebooted: its old connection may otherwise look alive until it times out.
func (d *Dialer) DropJumps(match func(*Target) bool) {
	d.init()
	var dropped []*bastion
	d.mu.Lock()
	for t, b := range d.bastions {
		if match(t) {
			dropped = append(dropped, b)
			delete(d.bastions, t)
		}
	}
	d.mu.Unlock()
	for _, b := range dropped {
		if b.finished() && b.conn != nil {
			b.conn.Close()
		}
	}
}
