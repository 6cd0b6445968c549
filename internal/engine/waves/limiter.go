package waves

import (
	"context"
	"slices"
	"sync"
)

// A limiter decides whether one more host may start, from the number of hosts that have failed
// and the number that are running or out of service.
type limiter struct {
	maxFail *int
	halt    func() Reason

	mu           sync.Mutex
	hostFinished *sync.Cond
	running      int
	failed       int
	canaryFailed bool
	// unavailable holds the hosts that count against a wave's limit: running hosts, and hosts left drained or down.
	unavailable map[int]bool
	// exhausted is set once drained or down hosts have used up a wave's limit.
	// No host starts after that, even in a later wave with a higher limit.
	exhausted bool
	// halted is the reason that halt gave, if any.
	halted Reason
}

func newLimiter(maxFail *int, outOfService []int, halt func() Reason) *limiter {
	l := &limiter{maxFail: maxFail, halt: halt, unavailable: map[int]bool{}}
	l.hostFinished = sync.NewCond(&l.mu)
	for _, host := range outOfService {
		l.unavailable[host] = true
	}
	return l
}

// stopReason returns the reason why no more hosts may start, or notSkipped. The caller must hold l.mu.
func (l *limiter) stopReason(ctx context.Context) Reason {
	switch {
	case ctx.Err() != nil:
		return Interrupted
	case l.canaryFailed:
		return CanaryFailed
	case l.maxFail != nil && l.failed > *l.maxFail:
		return TooManyFailed
	case l.exhausted:
		return TooManyOutOfService
	case l.halt != nil && l.halted == notSkipped:
		l.halted = l.halt()
	}
	return l.halted
}

// mayStartAny reports whether a wave with the given limit could start any of its hosts. It is called between waves.
func (l *limiter) mayStartAny(ctx context.Context, hosts []int, limit int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	alreadyCounted := func(host int) bool { return l.unavailable[host] }
	hasRoom := len(l.unavailable) < limit || slices.ContainsFunc(hosts, alreadyCounted)
	return hasRoom && l.stopReason(ctx) == notSkipped
}

// start waits until a host can start within the limit, counts it as running, and returns notSkipped.
// If the host will never be able to start, it returns the reason.
func (l *limiter) start(ctx context.Context, host, limit int) Reason {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		if reason := l.stopReason(ctx); reason != notSkipped {
			return reason
		}
		alreadyCounted := l.unavailable[host]
		if alreadyCounted || len(l.unavailable) < limit {
			l.unavailable[host] = true
			l.running++
			return notSkipped
		}
		if l.running == 0 {
			l.exhausted = true
			return TooManyOutOfService
		}
		l.hostFinished.Wait()
	}
}

// finish records the outcome of a host that start allowed to run.
func (l *limiter) finish(host int, outcome Outcome, isCanary bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running--
	if !outcome.OK && !outcome.Skipped {
		l.failed++
	}
	if !outcome.OK && isCanary {
		l.canaryFailed = true
	}
	if !outcome.OutOfService {
		delete(l.unavailable, host)
	}
	l.hostFinished.Broadcast()
}
