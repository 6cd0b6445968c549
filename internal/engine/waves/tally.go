package waves

import (
	"context"
	"sync"
)

// A tally counts what decides whether one more host may start.
type tally struct {
	maxFail *int

	mu      sync.Mutex
	changed *sync.Cond
	failed  int
	atWork  int
	// full is set once drained or down hosts have used up a wave's limit.
	// No host starts after that, even in a later wave with a higher limit.
	full         bool
	canaryFailed bool
	// out holds the hosts that are at work, and those that were left drained or down.
	out map[int]bool
}

// halted returns why no host may start, or 0. Call it with the lock held.
func (t *tally) halted(ctx context.Context) Reason {
	switch {
	case ctx.Err() != nil:
		return Interrupted
	case t.canaryFailed:
		return CanaryFailed
	case t.maxFail != nil && t.failed > *t.maxFail:
		return TooManyFailed
	case t.full:
		return TooManyOutOfService
	}
	return 0
}

// mayGoOn reports, between waves, whether the next could start any host.
func (t *tally) mayGoOn(ctx context.Context, limit int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.halted(ctx) == 0 && len(t.out) < limit
}

// admit waits until the limit has room for a host, and counts it as at work. It returns why not if there will be none.
func (t *tally) admit(ctx context.Context, host, limit int) Reason {
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		switch why := t.halted(ctx); {
		case why != 0:
			return why
		case t.out[host], len(t.out) < limit: // a host that is out already takes no more room
			t.out[host] = true
			t.atWork++
			return 0
		case t.atWork == 0:
			t.full = true
			return TooManyOutOfService
		}
		t.changed.Wait()
	}
}

func (t *tally) finish(host int, o Outcome, canary bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.atWork--
	if !o.OK {
		t.failed++
		t.canaryFailed = t.canaryFailed || canary
	}
	if !o.OutOfService {
		delete(t.out, host)
	}
	t.changed.Broadcast()
}
