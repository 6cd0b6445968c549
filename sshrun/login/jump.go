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

	"github.com/cloudroster/roster/sshrun"
)

// A jump is one attempt to log in to a jump host, shared by all who wait for it.
type jump struct {
	ready chan struct{}
	name  string
	conn  *sshrun.Conn
	err   error
	// retryAt is when a failure may be tried again. Zero is never.
	retryAt time.Time
}

func (j *jump) finished() bool {
	select {
	case <-j.ready:
		return true
	default:
		return false
	}
}

// stale reports whether the attempt is over and a new one is called for.
func (j *jump) stale() bool {
	if !j.finished() {
		return false
	}
	if j.err != nil {
		return !j.retryAt.IsZero() && time.Now().After(j.retryAt)
	}
	return j.conn.Dropped()
}

// jumpHost returns the shared connection to the first of choices that is alive.
func (d *Dialer) jumpHost(ctx context.Context, choices []*Target) (*jump, error) {
	var failures gatewayErrors
	for _, t := range choices {
		j := d.sharedJump(t)
		select {
		case <-j.ready:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if j.err == nil {
			return j, nil
		}
		failures = append(failures, fmt.Errorf("jump host %s: %w", t.Name, j.err))
	}
	return nil, &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonGateway, Err: failures}
}

func (d *Dialer) sharedJump(t *Target) *jump {
	d.mu.Lock()
	defer d.mu.Unlock()
	if j := d.jumps[t]; j != nil && !j.stale() {
		return j
	}
	j := &jump{name: t.Name, ready: make(chan struct{})}
	d.jumps[t] = j
	go func() {
		defer close(j.ready)
		began := time.Now()
		j.conn, j.err = d.Dial(d.ctx, t)
		// A refused login is not retried until Refresh. A host that did not answer is not retried for a while,
		// so that a thousand targets do not each wait out its timeout.
		if !sshrun.Refused(j.err) {
			j.retryAt = time.Now().Add(4 * time.Since(began))
		}
	}()
	return j
}

type gatewayErrors []error

func (e gatewayErrors) Error() string {
	messages := make([]string, len(e))
	for i, err := range e {
		messages[i] = err.Error()
	}
	// One jump host may have been tried with several sets of keys, and have failed alike.
	return strings.Join(slices.Compact(messages), "; ")
}

func (e gatewayErrors) Unwrap() []error { return e }

// forward opens a stream from the jump host to an address.
func (j *jump) forward(ctx context.Context, address string) (sshrun.Stream, error) {
	channel, err := j.conn.Dial(ctx, address)
	if err == nil {
		return newRelay(channel), nil
	}
	name := j.name
	refusal, answered := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case ctx.Err() != nil:
		return nil, stall{"from jump host " + name}
	case !answered:
		return nil, unreachable(sshrun.ReasonGateway, "jump host %s: %w", name, dropped{errors.New("the connection dropped")})
	case refusal.Reason == ssh.ConnectionFailed:
		return nil, unreachable(sshrun.ReasonConnect, "%s: %s, from jump host %s", address, strings.ToLower(refusal.Message), name)
	}
	return nil, unreachable(sshrun.ReasonGateway, "jump host %s will not forward to %s (%s); check its AllowTcpForwarding and PermitOpen", name, address, refusal.Reason)
}

// Refresh is for a Dialer that serves one run after another. It reads the pins again, and lets
// a jump host whose login failed be tried again: the user may have mended either meanwhile.
func (d *Dialer) Refresh() error {
	d.init()
	d.mu.Lock()
	maps.DeleteFunc(d.jumps, func(_ *Target, j *jump) bool { return j.finished() && j.err != nil })
	d.mu.Unlock()
	if d.Pins == nil {
		return nil
	}
	return d.Pins.Refresh()
}

// DropJumps closes the shared connections to the jump hosts that match, so that the next use logs in
// again. Call it after one has rebooted: its old connection may otherwise look alive until it times out.
func (d *Dialer) DropJumps(match func(*Target) bool) {
	d.init()
	var dropped []*jump
	d.mu.Lock()
	for t, j := range d.jumps {
		if match(t) {
			dropped = append(dropped, j)
			delete(d.jumps, t)
		}
	}
	d.mu.Unlock()
	for _, j := range dropped {
		if j.finished() && j.conn != nil {
			j.conn.Close()
		}
	}
}
