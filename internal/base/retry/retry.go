// Package retry provides the delays between attempts. Every delay ends early if its context ends.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Sleep waits for d. It reports false if ctx has ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// A Backoff doubles the delay after each attempt, and varies it at random so that many callers do not retry together.
type Backoff struct{ delays *backoff.ExponentialBackOff }

// NewBackoff returns a backoff whose delays grow from about first to about longest.
func NewBackoff(first, longest time.Duration) Backoff {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval = first
	delays.Multiplier = 2
	delays.MaxInterval = longest
	return Backoff{delays}
}

// Next returns the next delay.
func (b Backoff) Next() time.Duration { return b.delays.NextBackOff() }

// Wait sleeps for the next delay. It reports false if ctx ended first.
func (b Backoff) Wait(ctx context.Context) bool { return Sleep(ctx, b.Next()) }

// Reset starts again from the first delay.
func (b Backoff) Reset() { b.delays.Reset() }
