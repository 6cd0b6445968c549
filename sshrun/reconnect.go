package sshrun

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// A ReconnectBackoff spaces out the attempts to reach a host that is restarting. The zero value is ready to use.
type ReconnectBackoff struct {
	// Longest is the delay from the tenth attempt on, unless a login is refused. Zero is two seconds.
	Longest time.Duration

	attempts, refusals int
}

// Wait sleeps before the next attempt. err is the error of the last attempt, and may be nil. Wait reports false if ctx
// has ended, or if retrying cannot help.
func (b *ReconnectBackoff) Wait(ctx context.Context, err error) bool {
	if KeyRefused(err) {
		return false
	}
	b.attempts++
	delay := cmp.Or(b.Longest, 2*time.Second) / 10 * time.Duration(min(b.attempts, 10))
	// A booting host may refuse a login until its keys are in place. sshd penalizes clients that are refused more than
	// once in five seconds, so wait longer after a refusal.
	if errors.Is(err, ErrLoginRefused) {
		b.refusals++
		delay = max(delay, min(time.Duration(b.refusals)*3*time.Second, 10*time.Second))
	}
	return retry.Sleep(ctx, delay)
}

// KeyRefused reports whether a host key was refused, at any hop.
func KeyRefused(err error) bool {
	return ResultOf(err).Reason == ReasonHostKey || errors.Is(err, hostkey.ErrChanged)
}

// Refused reports whether a login or a host key was refused, at any hop. Retrying at once cannot help.
func Refused(err error) bool { return errors.Is(err, ErrLoginRefused) || KeyRefused(err) }
