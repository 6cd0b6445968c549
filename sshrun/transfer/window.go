package transfer

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each SFTP call waits a round trip for its answer, so a copy is quick only if many calls wait at once.
// A window bounds how many. Its unit is about 4 KiB of memory, which is what one waiting call takes.
const (
	// widestWindow is for one host alone. All the copies of a process divide sharedWindow between them.
	widestWindow, narrowestWindow, sharedWindow = 2400, 48, 30_000
	// mostHandles stays under the 1,024 open files that a server's process is usually allowed.
	mostHandles = 800
	// packetsAtOnce is a little more than OpenSSH lets a channel carry in one round trip.
	packetsAtOnce = 80
)

// packetSize is the most that the client reads or writes in one request. Every server must accept it.
const packetSize = 32 << 10

// copies counts those in progress. Each has a share of its own, so a host that hangs holds up no other.
var copies atomic.Int64

func beginCopy() (end func()) {
	copies.Add(1)
	return func() { copies.Add(-1) }
}

type window struct {
	mu         sync.Mutex
	freed      sync.Cond
	held, size int
}

func newWindow(size int) *window {
	w := &window{size: size}
	w.freed.L = &w.mu
	return w
}

// take waits for room, and returns how much is held now and how much may be.
// An item that is larger than the window is let in once nothing else is held.
func (w *window) take(n int) (held, size int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.held > 0 && w.held+n > w.size {
		w.freed.Wait()
	}
	w.held += n
	return w.held, w.size
}

func (w *window) give(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held -= n
	w.freed.Signal()
}

func (w *window) resize(to func(size int) int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.size = to(w.size)
}

// each calls do for many items at once, and starts no more after an error.
func each[T any](ctx context.Context, items []T, do func(T) error) error {
	return eachWeighed(ctx, items, func(T) int { return 1 }, func(_ context.Context, item T) error { return do(item) })
}

// eachWeighed is each for items that take more or less of the window.
func eachWeighed[T any](ctx context.Context, items []T, weigh func(T) int, do func(context.Context, T) error) error {
	group, live := errgroup.WithContext(ctx)
	w := newWindow(0)
	for _, item := range items {
		weight := weigh(item)
		w.resize(func(int) int { return min(max(sharedWindow/int(max(copies.Load(), 1)), narrowestWindow), widestWindow) })
		w.take(weight)
		if live.Err() != nil {
			break
		}
		group.Go(func() error {
			defer w.give(weight)
			return do(live, item)
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// fileWeight is what the copy of a file takes of a window.
func fileWeight(size int64) int {
	const calls, unit = 3, 4 << 10
	return calls + int(min(max(size, 0), packetsAtOnce*packetSize)/unit)
}

// together makes two calls in one round trip.
func together(a, b func() error) error {
	done := make(chan error, 1)
	go func() { done <- b() }()
	return cmp.Or(a(), <-done)
}
