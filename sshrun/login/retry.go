package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cloudroster/roster/internal/base/prompting"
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
	// ShouldRetry receives the result of each attempt. It reports whether the attempt was only throttled,
	// in which case it is repeated and does not count as an attempt.
	ShouldRetry(err error) bool
}

// An opener starts the byte stream to a target, once its route is ready.
type opener func(context.Context) (*link.Link, error)

// A retryableError marks an attempt that was dropped before any login was refused, and so is safe to repeat.
type retryableError struct{ error }

func (e retryableError) Unwrap() error { return e.error }

// withRetries calls attempt until it returns something other than a retryableError. The attempts share the connect
// timeout. Time spent waiting for a bastion's login, a proxy slot, a Pacer or a person does not count against the timeout.
func withRetries[T any](
	ctx context.Context, d *Dialer, t *Target, user string, attempt func(context.Context, opener) (T, error),
) (T, error) {
	d.init()
	timeout := d.timeoutFor(t)
	remaining := timeout
	delays := retry.NewBackoff(50*time.Millisecond, 2*time.Second)
	var zero T
	for attempts := 1; ; attempts++ {
		open, release, err := d.route(ctx, t, user)
		if err != nil {
			return zero, cmp.Or(interrupted(ctx), err)
		}
		if t.Pacer != nil {
			err = t.Pacer.Wait(ctx)
		}
		if err != nil {
			release()
			err = &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonGateway, Err: err}
			return zero, cmp.Or(interrupted(ctx), err)
		}
		began := prompting.Now()
		attemptCtx, cancel := prompting.WithTimeout(ctx, remaining)
		result, err := attempt(attemptCtx, open)
		expired := attemptCtx.Err() != nil
		cancel()
		release()
		if t.Pacer != nil && t.Pacer.ShouldRetry(err) {
			attempts--
			continue
		}
		if err == nil {
			return result, nil
		}
		delay := delays.Next()
		remaining -= prompting.Since(began) + delay
		_, retryable := errors.AsType[retryableError](err)
		switch {
		case ctx.Err() != nil:
			return zero, interrupted(ctx)
		case expired && errors.Is(err, context.DeadlineExceeded):
			reason := cmp.Or(sshrun.ResultOf(err).Reason, sshrun.ReasonConnect)
			return zero, unreachable(reason, "%s: no login within %s%s", t.hostPort(), timeout, timeoutDetail(err))
		case !retryable || attempts == maxAttempts || remaining <= 0:
			return zero, err
		case !retry.Sleep(ctx, delay):
			return zero, interrupted(ctx)
		}
	}
}

func (d *Dialer) timeoutFor(t *Target) time.Duration {
	return cmp.Or(t.ConnectTimeout, d.ConnectTimeout, 15*time.Second)
}

// A timeoutError means that a deadline passed. Its detail, such as "through its tunnel", says what was being waited
// for.
type timeoutError struct{ detail string }

func (e timeoutError) Error() string { return "timed out " + e.detail }

func (timeoutError) Unwrap() error { return context.DeadlineExceeded }

func timeoutDetail(err error) string {
	if e, ok := errors.AsType[timeoutError](err); ok && e.detail != "" {
		return " " + e.detail
	}
	return ""
}

// interrupted returns a Skipped error if ctx has ended, and otherwise nil.
func interrupted(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	return &sshrun.Error{Status: sshrun.Skipped, Err: sshrun.ErrInterrupted}
}

func unreachable(reason sshrun.Reason, format string, args ...any) error {
	return &sshrun.Error{Status: sshrun.Unreachable, Reason: reason, Err: fmt.Errorf(format, args...)}
}
