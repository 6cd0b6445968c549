package sshrun

import (
	"context"
	"errors"
	"time"
)

// A patience paces the tries to reach a host that is restarting.
type patience struct{ tries, refusals int }

// again waits before another try after err, which may be nil. It reports false if ctx has ended, or if no try can help.
func (p *patience) again(ctx context.Context, err error) bool {
	if keyRefused(err) {
		return false
	}
	p.tries++
	delay := min(time.Duration(p.tries)*200*time.Millisecond, 2*time.Second)
	// A booting host may refuse a login until its keys are in place. sshd punishes
	// refusals that come more often than one in five seconds, so these slow down.
	if _, refused := errors.AsType[turnedDown](err); refused {
		p.refusals++
		delay = min(time.Duration(p.refusals)*3*time.Second, 10*time.Second)
	}
	return sleep(ctx, delay)
}

// keyRefused reports whether a host key was refused, at any hop.
func keyRefused(err error) bool {
	return ResultOf(err).Reason == ReasonHostKey || errors.Is(err, ErrKeyChanged)
}

// asFailure keeps the causes of err, and gives it the status Failed.
func asFailure(err error) error { return &Error{Status: Failed, Err: err} }
