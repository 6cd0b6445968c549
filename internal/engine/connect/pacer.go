package connect

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// These rates are in login attempts per second.
const (
	// unknownQuota means that the rate is not limited until the service throttles an attempt.
	unknownQuota = 0
	// initialThrottledRate is the rate after a service with an unknown quota has first throttled an attempt.
	initialThrottledRate = 5.0
	minRate              = 0.5
)

// giveUpAfter is how long a service may throttle every attempt before the pacer stops retrying.
const giveUpAfter = time.Minute

// A pacer limits the rate of logins that share a cloud's quota. It halves the rate when an attempt is
// throttled, and raises it gradually as attempts get through. It implements login.Pacer.
type pacer struct {
	// maxRate is the most attempts per second.
	maxRate float64
	// queue lets only one host at a time wait for its start, so that each host sees the latest rate.
	queue chan struct{}

	mu           sync.Mutex
	rate         float64
	lastStart    time.Time
	lastSlowdown time.Time
	// throttledSince is the start of the current series of throttled attempts.
	// It is zero if the latest attempt was not throttled.
	throttledSince time.Time
}

func newPacer(quota float64) *pacer {
	maxRate := math.Inf(1)
	if quota != unknownQuota {
		// Stay a little under the quota, because requests do not arrive as evenly as they are sent.
		maxRate = quota * 0.95
	}
	return &pacer{maxRate: maxRate, rate: maxRate, queue: make(chan struct{}, 1)}
}

// A pacerKey identifies the logins that share a quota.
type pacerKey struct{ tunnel, account, region string }

// pacerFor returns the pacer for a host's kind of tunnel, in its account and region.
func (c *Connector) pacerFor(h *roster.Host, quota float64) *pacer {
	key := pacerKey{tunnel: h.Route.Tunnel, account: h.Instance.Account, region: h.Instance.Region}
	if c.pacers[key] == nil {
		c.pacers[key] = newPacer(quota)
	}
	return c.pacers[key]
}

// Wait blocks until the next attempt may start.
func (p *pacer) Wait(ctx context.Context) error {
	select {
	case p.queue <- struct{}{}:
		defer func() { <-p.queue }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		delay := p.tryStart()
		if delay == 0 || !retry.Sleep(ctx, delay) {
			return ctx.Err()
		}
	}
}

// tryStart records a start and returns 0 if the rate allows one now. Otherwise it returns how long to wait.
func (p *pacer) tryStart() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	rate := p.rate
	if p.hasGivenUp() { // each host now gets only one last attempt, so there is no need to go slowly
		rate = p.maxRate
	}
	interval := time.Duration(float64(time.Second) / rate)
	if delay := time.Until(p.lastStart.Add(interval)); delay > 0 {
		return delay
	}
	p.lastStart = time.Now()
	return 0
}

// hasGivenUp reports whether every attempt has been throttled for longer than giveUpAfter. The caller must hold p.mu.
func (p *pacer) hasGivenUp() bool {
	if time.Since(p.lastSlowdown) > giveUpAfter { // nothing was throttled recently, so the service gets a new chance
		p.throttledSince = time.Time{}
	}
	return !p.throttledSince.IsZero() && time.Since(p.throttledSince) > giveUpAfter
}

// ShouldRetry adjusts the rate to the outcome of an attempt, and reports whether to retry the attempt.
func (p *pacer) ShouldRetry(err error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !errors.Is(err, providers.ErrThrottled) {
		p.rate = min(p.rate+1/(2*p.rate), p.maxRate)
		p.throttledSince = time.Time{}
		return false
	}
	givenUp := p.hasGivenUp()
	p.throttledSince = cmp.Or(p.throttledSince, time.Now())
	// Slow down at most once a second. Attempts that were already in flight are throttled too, whatever the new rate.
	if time.Since(p.lastSlowdown) > time.Second {
		p.rate = max(p.rate/2, minRate)
		p.lastSlowdown = time.Now()
	}
	if math.IsInf(p.rate, 1) {
		p.rate = initialThrottledRate
	}
	return !givenUp
}
