package sshrun

import (
	"context"
	"errors"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// A ReconnectBackoff paces the tries to reach a host that is restarting.
type ReconnectBackoff struct{ tries, refusals int }

// Wait waits before another try after err, which may be nil. It reports false if ctx has ended, or if no try can help.
func (p *ReconnectBackoff) Wait(ctx context.Context, err error) bool {
	if keyRefused(err) {
		return false
	}
	p.tries++
	delay := min(time.Duration(p.tries)*200*time.Millisecond, 2*time.Second)
	// A booting host may refuse a login until its keys are in place. sshd punishes
	// refusals that come more often than one in five seconds, so these slow down.
	if errors.Is(err, ErrLoginRefused) {
		p.refusals++
		delay = min(time.Duration(p.refusals)*3*time.Second, 10*time.Second)
	}
	return retry.Sleep(ctx, delay)
}

// keyRefused reports whether a host key was refused, at any hop.
func keyRefused(err error) bool {
	return ResultOf(err).Reason == ReasonHostKey || errors.Is(err, hostkey.ErrChanged)
}

// Refused reports whether a login or a host key was refused, at any hop. Another try at once cannot help.
func Refused(err error) bool { return errors.Is(err, ErrLoginRefused) || keyRefused(err) }
