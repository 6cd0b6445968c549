package sshrun

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/pkg/sftp"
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

// take waits for room, and returns how much is held now and how much may be. What is too large to fit goes alone.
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

// withHandle runs open, which takes one of the server's file handles, and then use, which gives it back.
// A server that has run out of them reports only "a failure". So that is tried again with fewer at once.
func (f *Files) withHandle(ctx context.Context, open, use func() error) error {
	for {
		held, size := f.handles.take(1)
		err := ctx.Err()
		if err == nil {
			err = open()
		}
		if err == nil {
			defer f.handles.give(1)
			return use()
		}
		retry := size > 1 && isFailure(err)
		if retry {
			f.handles.resize(func(size int) int { return max(min(size, held/2), 1) })
		}
		f.handles.give(1)
		if !retry {
			return err
		}
	}
}

// isFailure reports whether err is the one code that version 3 of the protocol has for most errors.
func isFailure(err error) bool {
	status, ok := errors.AsType[*sftp.StatusError](err)
	return ok && status.FxCode() == sftp.ErrSSHFxFailure
}
