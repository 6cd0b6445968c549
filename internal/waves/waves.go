// Package waves decides when each host of a run may start. It knows hosts only by their index.
package waves

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Split returns the size of each wave for n hosts: first the canary, then
// batches. Zero means no canary, or one batch of all that are left.
func Split(n, canary, batch int) []int {
	var sizes []int
	for size := cmp.Or(canary, batch, n); n > 0; size = cmp.Or(batch, n) {
		sizes, n = append(sizes, min(size, n)), n-size
	}
	return sizes
}

// A Schedule runs waves one after another. A wave starts when every host of the one before has finished.
type Schedule struct {
	Sizes []int
	// Parallel is the most hosts at once, within a wave.
	Parallel int
	// Pause is the time between waves.
	Pause time.Duration
	// MaxFail, if set, is how many hosts may fail before no further one starts.
	MaxFail *int

	// Work does one host's work. It is called from many goroutines at once.
	Work func(host int) (ok bool)
	// Skip is called in place of Work once the context has ended or too many hosts have failed.
	Skip func(host int)
	// Done follows Work or Skip. It may block: the host's failure already counts by then.
	Done func(host int)
}

// Run returns when Done has returned for every host.
func (s Schedule) Run(ctx context.Context) {
	var failed atomic.Int64
	halted := func() bool { return ctx.Err() != nil || s.MaxFail != nil && failed.Load() > int64(*s.MaxFail) }
	slots := make(chan struct{}, s.Parallel)
	first := 0
	for _, size := range s.Sizes {
		if first > 0 && !halted() {
			select {
			case <-time.After(s.Pause):
			case <-ctx.Done():
			}
		}
		var wave sync.WaitGroup
		for host := first; host < first+size; host++ {
			// A host takes its slot before it looks at the failures, and a failure is counted
			// before its slot is given back. So no host starts in the place of one too many.
			slots <- struct{}{}
			if halted() {
				s.Skip(host)
				s.Done(host)
				<-slots
				continue
			}
			wave.Go(func() {
				if !s.Work(host) {
					failed.Add(1)
				}
				s.Done(host)
				<-slots
			})
		}
		wave.Wait()
		first += size
	}
}
