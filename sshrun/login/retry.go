package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/internal/link"
)

// maxAttempts allows for sshd's MaxStartups, which drops new connections at random under load.
const maxAttempts = 8

// A Pacer keeps attempts within the quota of a service that they go through.
type Pacer interface {
	// Wait returns when an attempt may start, or with an error if none may, as when ctx has ended.
	Wait(ctx context.Context) error
	// Again is told how each attempt ended. It reports whether that one was only throttled, and is not to count.
	Again(err error) bool
}

// An opener starts the byte stream to a target, once its route is ready.
type opener func(context.Context) (*link.Link, error)

// A dropped attempt ended before any login was refused, so it is safe to repeat.
type dropped struct{ error }

func (e dropped) Unwrap() error { return e.error }

// withRetries makes attempts until one is not dropped. They share the connect
// timeout. Time spent waiting for a jump host's login, a free tunnel or a pacer does not count against it.
func withRetries[T any](ctx context.Context, d *Dialer, t *Target, user string, attempt func(context.Context, opener) (T, error)) (T, error) {
	d.init()
	timeout := d.timeoutFor(t)
	left := timeout
	delays := retry.NewBackoff(50*time.Millisecond, 2*time.Second)
	var none T
	for attempts := 1; ; attempts++ {
		open, release, err := d.route(ctx, t, user)
		if err != nil {
			return none, cmp.Or(interrupted(ctx), err)
		}
		if t.Pacer != nil {
			err = t.Pacer.Wait(ctx)
		}
		if err != nil {
			release()
			return none, cmp.Or[error](interrupted(ctx), &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonGateway, Err: err})
		}
		began := time.Now()
		timed, cancel := context.WithTimeout(ctx, left)
		result, err := attempt(timed, open)
		expired := timed.Err() != nil
		cancel()
		release()
		if t.Pacer != nil && t.Pacer.Again(err) {
			attempts--
			continue
		}
		if err == nil {
			return result, nil
		}
		delay := delays.Next()
		left -= time.Since(began) + delay
		_, again := errors.AsType[dropped](err)
		switch {
		case ctx.Err() != nil:
			return none, interrupted(ctx)
		case expired && errors.Is(err, context.DeadlineExceeded):
			return none, unreachable(cmp.Or(sshrun.ResultOf(err).Reason, sshrun.ReasonConnect), "%s: no login within %s%s", t.hostPort(), timeout, detail(err))
		case !again || attempts == maxAttempts || left <= 0:
			return none, err
		case !retry.Sleep(ctx, delay):
			return none, interrupted(ctx)
		}
	}
}

func (d *Dialer) timeoutFor(t *Target) time.Duration {
	return cmp.Or(t.ConnectTimeout, d.ConnectTimeout, 15*time.Second)
}

// A stall is a deadline that passed, with whatever is known about the wait.
type stall struct{ detail string }

func (s stall) Error() string { return "timed out " + s.detail }

func (stall) Unwrap() error { return context.DeadlineExceeded }

func detail(err error) string {
	if s, ok := errors.AsType[stall](err); ok && s.detail != "" {
		return " " + s.detail
	}
	return ""
}

func interrupted(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	return &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}
}

func unreachable(reason sshrun.Reason, format string, args ...any) error {
	return &sshrun.Error{Status: sshrun.Unreachable, Reason: reason, Err: fmt.Errorf(format, args...)}
}
