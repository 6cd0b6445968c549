package discover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/roster"
)

// maxConcurrentSources limits the use of sockets and memory. It need not prevent throttling,
// because the clouds throttle by account and region, and each source sends few requests at a time.
const maxConcurrentSources = 128

// A callGroup runs concurrent calls to sources under one deadline, and collects their failures.
// Unlike in an errgroup, one call's failure does not cancel the others.
type callGroup struct {
	ctx     context.Context
	cancel  context.CancelFunc
	timeout time.Duration
	slots   *semaphore.Weighted
	running sync.WaitGroup

	mu       sync.Mutex
	failures []roster.Failure
}

// newCallGroup returns a group whose calls must all finish within the timeout. Zero means no timeout.
func newCallGroup(ctx context.Context, timeout time.Duration) *callGroup {
	g := &callGroup{
		ctx:     ctx,
		cancel:  func() {},
		timeout: timeout,
		slots:   semaphore.NewWeighted(maxConcurrentSources),
	}
	if timeout > 0 {
		g.ctx, g.cancel = prompting.WithTimeout(ctx, timeout)
	}
	return g
}

// start runs call in its own goroutine, and records its error as a failure of the source. A call may start others.
func (g *callGroup) start(source roster.Source, call func(context.Context) error) {
	g.running.Go(func() {
		err := g.run(call)
		if errors.Is(err, context.DeadlineExceeded) {
			err = timeoutError(g.timeout)
		}
		if err != nil {
			g.addFailure(source, err)
		}
	})
}

func timeoutError(timeout time.Duration) error {
	return fmt.Errorf("no complete answer within %s; check the network, or raise --discovery-timeout", timeout)
}

func (g *callGroup) addFailure(source roster.Source, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.failures = append(g.failures, roster.Failure{Source: source, Err: err})
}

// run waits for a free slot and runs call. It turns a panic into an error.
func (g *callGroup) run(call func(context.Context) error) (err error) {
	if err := g.slots.Acquire(g.ctx, 1); err != nil {
		return err
	}
	defer g.slots.Release(1)
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("internal error: %v", panicked)
		}
	}()
	return call(g.ctx)
}

// wait waits for all calls, and returns one failure for each source that failed, sorted by source.
func (g *callGroup) wait() []roster.Failure {
	g.running.Wait()
	g.cancel()
	slices.SortFunc(g.failures, func(a, b roster.Failure) int { return a.Source.Compare(b.Source) })
	// Several queries may each have reported the same region.
	return slices.CompactFunc(g.failures, func(a, b roster.Failure) bool { return a.Source == b.Source })
}
