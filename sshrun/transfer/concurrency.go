package transfer

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each SFTP call waits a round trip for its reply, so a copy is fast only if many calls are in flight at once.
// A copy's window limits how many. The unit is about 4 KiB of memory, which is what one call in flight takes.
const (
	// totalWindow is divided between all the copies of a process.
	totalWindow = 30_000
	// minWindow and maxWindow bound the share of one copy.
	minWindow = 48
	maxWindow = 8000
)

const (
	// maxOpenHandles stays under the 1,024 open files that a server's process is usually allowed.
	maxOpenHandles = 1000
	// packetSize is the most that the client reads or writes in one request. Every server must accept this size.
	packetSize = 32 << 10
	// maxPacketsInFlight, for one file, is a little more than OpenSSH lets a channel carry in one round trip.
	maxPacketsInFlight = 80
	maxBytesInFlight   = maxPacketsInFlight * packetSize
)

// activeCopies counts the copies in progress.
var activeCopies atomic.Int64

func beginCopy() (end func()) {
	activeCopies.Add(1)
	return func() { activeCopies.Add(-1) }
}

// windowPerCopy returns one copy's share of totalWindow. Each copy has a window of its own,
// so that a host that hangs does not hold up the other hosts.
func windowPerCopy() int {
	share := totalWindow / int(max(activeCopies.Load(), 1))
	return min(max(share, minWindow), maxWindow)
}

// A semaphore is a weighted semaphore whose limit can change while it is in use.
type semaphore struct {
	mu       sync.Mutex
	released sync.Cond
	held     int
	limit    int
}

func newSemaphore(limit int) *semaphore {
	s := &semaphore{limit: limit}
	s.released.L = &s.mu
	return s
}

// acquire waits until weight fits under the limit, and returns the total weight that is then held, and the limit.
// A weight that is larger than the limit is admitted once nothing else is held.
func (s *semaphore) acquire(weight int) (held, limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.held > 0 && s.held+weight > s.limit {
		s.released.Wait()
	}
	s.held += weight
	return s.held, s.limit
}

func (s *semaphore) release(weight int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held -= weight
	s.released.Signal()
}

func (s *semaphore) setLimit(limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit = limit
}

// lowerLimit is like setLimit, but never raises the limit.
func (s *semaphore) lowerLimit(limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit = min(s.limit, limit)
}

// forEach calls do for the items concurrently, within the copy's window. It starts no more calls after an error.
func forEach[T any](ctx context.Context, items []T, do func(T) error) error {
	weight := func(T) int { return 1 }
	return forEachWeighted(ctx, items, weight, func(_ context.Context, item T) error { return do(item) })
}

// forEachWeighted is like forEach, for items that take different amounts of the window.
func forEachWeighted[T any](
	ctx context.Context, items []T, weightOf func(T) int, do func(context.Context, T) error,
) error {
	group, groupCtx := errgroup.WithContext(ctx)
	window := newSemaphore(0)
	for _, item := range items {
		weight := weightOf(item)
		window.setLimit(windowPerCopy()) // the share changes as other copies start and end
		window.acquire(weight)
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			defer window.release(weight)
			return do(groupCtx, item)
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// indexes returns 0 to len(items)-1, for a call to forEach that stores a result for each item.
func indexes[T any](items []T) []int {
	all := make([]int, len(items))
	for i := range all {
		all[i] = i
	}
	return all
}

// fileWeight returns how much of a window it takes to copy a file.
func fileWeight(size int64) int {
	const (
		callsPerFile = 3
		unit         = 4 << 10
	)
	bytesInFlight := min(max(size, 0), maxBytesInFlight)
	return callsPerFile + int(bytesInFlight/unit)
}

// concurrently runs two SFTP calls at once, so that they cost one round trip. If both fail, it returns a's error.
func concurrently(a, b func() error) error {
	done := make(chan error, 1)
	go func() { done <- b() }()
	return cmp.Or(a(), <-done)
}
