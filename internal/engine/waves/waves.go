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

// waveSizes returns the size of each wave for n hosts: first the canary, then the batches.
// A canary of zero means no canary wave. A batch of zero means one wave for all the remaining hosts.
func waveSizes(n, canary, batch int) []int {
	var sizes []int
	size := cmp.Or(canary, batch, n)
	for n > 0 {
		sizes = append(sizes, min(size, n))
		n -= size
		size = cmp.Or(batch, n)
	}
	return sizes
}

// A Wave is a set of hosts that may run at the same time.
type Wave struct {
	Hosts []int `json:"hosts"`
	// Limit is the most hosts that may be running or out of service during the wave, including hosts of other waves.
	// Zero means no limit.
	Limit int `json:"limit,omitempty"`
	// Canary is set if any failure in this wave stops the run, whatever MaxFail allows.
	Canary bool `json:"canary,omitempty"`
}

// Plan splits groups of hosts into waves, none of which mixes groups. The canary comes from the first group.
func Plan(groups [][]int, canary, batch int) []Wave {
	var waves []Wave
	total := len(slices.Concat(groups...))
	for _, group := range groups {
		groupSize := len(group)
		for _, size := range waveSizes(groupSize, canary, batch) {
			limit := cmp.Or(canary, batch, groupSize)
			if groupSize < total {
				limit = min(limit, groupSize) // a host that another group left out of service counts against this one
			}
			waves = append(waves, Wave{
				Hosts:  group[:size],
				Limit:  limit,
				Canary: canary > 0,
			})
			group = group[size:]
			canary = 0 // only the first wave is a canary
		}
	}
	return waves
}

// Filter returns a copy of the waves with only the hosts for which keep returns true. Empty waves are dropped.
func Filter(waves []Wave, keep func(host int) bool) (kept []Wave) {
	for _, w := range waves {
		w.Hosts = slices.DeleteFunc(slices.Clone(w.Hosts), func(host int) bool { return !keep(host) })
		if len(w.Hosts) > 0 {
			kept = append(kept, w)
		}
	}
	return kept
}

// InOrder returns the hosts 0 to n-1 as a single group, for [Plan].
func InOrder(n int) [][]int {
	hosts := make([]int, n)
	for i := range hosts {
		hosts[i] = i
	}
	return [][]int{hosts}
}

// An Outcome is what a [Schedule] needs to know about a host that has finished.
type Outcome struct {
	OK bool
	// Skipped is set if the host turned out not to be able to start. That is no failure, except for a canary.
	Skipped bool
	// OutOfService is set if the host is left drained or down.
	OutOfService bool
}

// A Reason says why a host is skipped.
type Reason int

// The reasons to skip a host.
const (
	notSkipped Reason = iota
	Interrupted
	TooManyFailed
	TooManyOutOfService
	CanaryFailed
	Stopped
	PastDeadline
	CutOff
)

// A Schedule runs waves one after another. A wave starts when every host of the previous wave has finished.
type Schedule struct {
	Waves []Wave
	// OutOfService holds the hosts that are drained or down before the first wave. Some may be in no wave.
	OutOfService []int
	// Parallel is the most hosts that may be running or out of service at once.
	Parallel int
	// Pause is the time between waves.
	Pause time.Duration
	// MaxFail, if set, is how many hosts may fail before the remaining hosts are skipped.
	MaxFail *int

	// Halt, if set, is asked before each host starts, and during a pause. It returns zero, or a reason to start no more.
	Halt func() Reason

	// Begin, if set, is called with the index of each wave that starts.
	Begin func(wave int)
	// Work does one host's work. It is called from many goroutines at once.
	Work func(host int) Outcome
	// Skip is called in place of Work for a host that may not start.
	Skip func(host int, why Reason)
	// Done is called after Work or Skip. It may block, because the host's failure has already been counted.
	Done func(host int)
}

// Limit returns the most hosts that may be running or out of service during a wave.
func (s Schedule) Limit(w Wave) int { return min(cmp.Or(w.Limit, s.Parallel), s.Parallel) }

// pause waits between waves, for as long as the next wave could start.
func (s Schedule) pause(ctx context.Context, limiter *limiter, next Wave) {
	const pollInterval = time.Second
	end := time.Now().Add(s.Pause)
	for time.Now().Before(end) && limiter.mayStartAny(ctx, next.Hosts, s.Limit(next)) {
		retry.Sleep(ctx, min(time.Until(end), pollInterval))
	}
}

// Run runs the waves, and returns when Done has returned for every host.
func (s Schedule) Run(ctx context.Context) {
	limiter := newLimiter(s.MaxFail, s.OutOfService, s.Halt)
	slots := make(chan struct{}, s.Parallel)
	for i, w := range s.Waves {
		if i > 0 {
			s.pause(ctx, limiter, w)
		}
		if s.Begin != nil && limiter.mayStartAny(ctx, w.Hosts, s.Limit(w)) {
			s.Begin(i)
		}
		var running sync.WaitGroup
		for _, host := range w.Hosts {
			// A host takes a slot before it checks the failures, and a failed host is counted before it frees its slot.
			// So when a failure exceeds MaxFail, the host that takes over the slot always sees that, and is skipped.
			slots <- struct{}{}
			if reason := limiter.start(ctx, host, s.Limit(w)); reason != notSkipped {
				s.Skip(host, reason)
				s.Done(host)
				<-slots
				continue
			}
			running.Go(func() {
				outcome := s.Work(host)
				limiter.finish(host, outcome, w.Canary)
				s.Done(host)
				<-slots
			})
		}
		running.Wait()
	}
}
