package discover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cloudroster/roster/roster"
)

// sourcesAtOnce bounds sockets and memory. The clouds throttle by account and
// region, and each source sends few requests at a time.
const sourcesAtOnce = 128

// A round is a set of concurrent calls under one deadline.
type round struct {
	ctx     context.Context
	cancel  context.CancelFunc
	timeout time.Duration
	slots   *semaphore.Weighted
	calls   sync.WaitGroup

	mu       sync.Mutex
	failures []roster.Failure
}

func (c *Clouds) newRound(ctx context.Context) *round {
	r := &round{ctx: ctx, cancel: func() {}, timeout: c.Timeout, slots: semaphore.NewWeighted(sourcesAtOnce)}
	if c.Timeout > 0 {
		r.ctx, r.cancel = context.WithTimeout(ctx, c.Timeout)
	}
	return r
}

func (r *round) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

// start runs call on its own goroutine. A call may start others.
func (r *round) start(source roster.Source, call func(context.Context) error) {
	r.calls.Go(func() {
		err := r.run(call)
		if errors.Is(err, context.DeadlineExceeded) {
			err = timedOut(r.timeout)
		}
		if err != nil {
			r.fail(source, err)
		}
	})
}

func timedOut(timeout time.Duration) error {
	return fmt.Errorf("no complete answer within %s; check the network, or raise --discovery-timeout", timeout)
}

func (r *round) fail(source roster.Source, err error) {
	r.locked(func() { r.failures = append(r.failures, roster.Failure{Source: source, Err: err}) })
}

func (r *round) run(call func(context.Context) error) (err error) {
	if err := r.slots.Acquire(r.ctx, 1); err != nil {
		return err
	}
	defer r.slots.Release(1)
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	return call(r.ctx)
}

func (r *round) wait() []roster.Failure {
	r.calls.Wait()
	r.cancel()
	slices.SortFunc(r.failures, func(a, b roster.Failure) int { return a.Source.Compare(b.Source) })
	// Several queries may each report one region.
	return slices.CompactFunc(r.failures, func(a, b roster.Failure) bool { return a.Source == b.Source })
}
