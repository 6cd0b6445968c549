// Package waves decides when each host of a run may start. It knows hosts only by their index.
package waves

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
)

// split returns the size of each wave for n hosts: first the canary, then
// batches. Zero means no canary, or one batch of all that are left.
func split(n, canary, batch int) []int {
	var sizes []int
	for size := cmp.Or(canary, batch, n); n > 0; size = cmp.Or(batch, n) {
		sizes = append(sizes, min(size, n))
		n = n - size
	}
	return sizes
}

// A Wave is hosts that may be at work together.
type Wave struct {
	Hosts []int `json:"hosts"`
	// Limit is the most hosts that may be at work or out of service while it runs, counting those of other waves.
	// Zero is any number.
	Limit int `json:"limit,omitempty"`
	// Canary is set if any failure in this wave stops the run, whatever MaxFail allows.
	Canary bool `json:"canary,omitempty"`
}

// Plan splits groups of hosts into waves, none of which mixes groups. The canary comes from the first group.
func Plan(groups [][]int, canary, batch int) []Wave {
	var waves []Wave
	for _, group := range groups {
		whole := len(group)
		for _, size := range split(whole, canary, batch) {
			waves = append(waves, Wave{Hosts: group[:size], Limit: min(cmp.Or(canary, batch, whole), whole), Canary: canary > 0})
			group = group[size:]
			canary = 0
		}
	}
	return waves
}

// Only returns the waves with just some of their hosts. Those that are left with none are dropped.
func Only(waves []Wave, keep func(host int) bool) (kept []Wave) {
	for _, w := range waves {
		w.Hosts = slices.DeleteFunc(slices.Clone(w.Hosts), func(host int) bool { return !keep(host) })
		if len(w.Hosts) > 0 {
			kept = append(kept, w)
		}
	}
	return kept
}

// InOrder returns the hosts from 0 up to n, as one group.
func InOrder(n int) [][]int {
	hosts := make([]int, n)
	for i := range hosts {
		hosts[i] = i
	}
	return [][]int{hosts}
}

// An Outcome is what a schedule must know of a host that has finished.
type Outcome struct {
	OK bool
	// OutOfService is set if the host is left drained or down.
	OutOfService bool
}

// A Reason says why a host is skipped.
type Reason int

// The reasons.
const (
	Interrupted Reason = iota + 1
	TooManyFailed
	TooManyOutOfService
	CanaryFailed
)

// A Schedule runs waves one after another. A wave starts when every host of the one before has finished.
type Schedule struct {
	Waves []Wave
	// OutOfService holds the hosts that are drained or down before the first wave. Some may be in no wave.
	OutOfService []int
	// Parallel is the most hosts that may be at work or out of service at once.
	Parallel int
	// Pause is the time between waves.
	Pause time.Duration
	// MaxFail, if set, is how many hosts may fail before no further one starts.
	MaxFail *int

	// Begin, if set, is told the position of each wave as it starts.
	Begin func(wave int)
	// Work does one host's work. It is called from many goroutines at once.
	Work func(host int) Outcome
	// Skip is called in place of Work for a host that may not start.
	Skip func(host int, why Reason)
	// Done follows Work or Skip. It may block: the host's failure already counts by then.
	Done func(host int)
}

func (s Schedule) limit(w Wave) int { return min(cmp.Or(w.Limit, s.Parallel), s.Parallel) }

// Run returns when Done has returned for every host.
func (s Schedule) Run(ctx context.Context) {
	t := &tally{maxFail: s.MaxFail, out: map[int]bool{}}
	t.changed = sync.NewCond(&t.mu)
	for _, host := range s.OutOfService {
		t.out[host] = true
	}
	slots := make(chan struct{}, s.Parallel)
	for i, w := range s.Waves {
		if i > 0 && t.mayGoOn(ctx, s.limit(w)) {
			retry.Sleep(ctx, s.Pause)
		}
		if s.Begin != nil {
			s.Begin(i)
		}
		var wave sync.WaitGroup
		for _, host := range w.Hosts {
			// A host takes its slot before it looks at the failures, and a failure is counted before its slot is
			// given back. So the failure that exceeds MaxFail is always seen by the host that takes its slot.
			slots <- struct{}{}
			if why := t.admit(ctx, host, s.limit(w)); why != 0 {
				s.Skip(host, why)
				s.Done(host)
				<-slots
				continue
			}
			wave.Go(func() {
				t.finish(host, s.Work(host), w.Canary)
				s.Done(host)
				<-slots
			})
		}
		wave.Wait()
	}
}
