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

const (
	// A throttled service is first given this many starts a second, and never fewer than the slowest.
	afterThrottle, slowest = 5.0, 0.5
	// starvation is how long a service may throttle every attempt before the hosts are given up.
	starvation = time.Minute
)

// A pacer spaces out the logins that share a cloud's quota. It halves their rate when they are
// throttled, and lets it grow back as they pass. It implements login.Pacer.
type pacer struct {
	// quota is the most starts in a second.
	quota float64
	// turn makes the hosts wait one after another, so that each sees the latest rate.
	turn chan struct{}

	mu   sync.Mutex
	rate float64
	// last is the latest start, and slowed the latest time that the rate was lowered.
	last, slowed time.Time
	// refusedSince is zero unless the latest attempt was throttled.
	refusedSince time.Time
}

func newPacer(quota float64) *pacer {
	// A little under the quota, since requests do not arrive as evenly as they are sent.
	quota = cmp.Or(quota*0.95, math.Inf(1))
	return &pacer{quota: quota, rate: quota, turn: make(chan struct{}, 1)}
}

// pacerFor returns the pacer of a host's kind of tunnel, in its account and region.
func (c *Connector) pacerFor(h *roster.Host, quota float64) *pacer {
	key := [...]string{h.Route.Tunnel, h.Instance.Account, h.Instance.Region}
	if c.pacers[key] == nil {
		c.pacers[key] = newPacer(quota)
	}
	return c.pacers[key]
}

func (p *pacer) Wait(ctx context.Context) error {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for delay := p.admit(); delay > 0; delay = p.admit() {
		if !retry.Sleep(ctx, delay) {
			break
		}
	}
	return ctx.Err()
}

// admit counts a start, or returns how long it is until one is due.
func (p *pacer) admit() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	rate := p.rate
	if p.starved() { // each host now gets one last try, so there is no need for a slow queue
		rate = p.quota
	}
	if delay := time.Until(p.last.Add(time.Duration(float64(time.Second) / rate))); delay > 0 {
		return delay
	}
	p.last = time.Now()
	return 0
}

func (p *pacer) starved() bool {
	if time.Since(p.slowed) > starvation { // the refusals are old news
		p.refusedSince = time.Time{}
	}
	return !p.refusedSince.IsZero() && time.Since(p.refusedSince) > starvation
}

func (p *pacer) Again(err error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !errors.Is(err, providers.ErrThrottled) {
		p.rate = min(p.rate+1/(2*p.rate), p.quota)
		p.refusedSince = time.Time{}
		return false
	}
	starved := p.starved()
	p.refusedSince = cmp.Or(p.refusedSince, time.Now())
	// The attempts that were already on their way are throttled too, and say nothing new.
	if time.Since(p.slowed) > time.Second {
		p.rate = max(p.rate/2, slowest)
		p.slowed = time.Now()
	}
	if math.IsInf(p.rate, 1) {
		p.rate = afterThrottle
	}
	return !starved
}
