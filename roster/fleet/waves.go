package fleet

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/engine/hook"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/roster"
)

func (r Rollout) check() error {
	switch {
	case r.Canary < 0, r.Batch < 0, r.MaxFail != nil && *r.MaxFail < 0:
		return errors.New("a rollout's Canary, Batch and MaxFail cannot be negative")
	case r.BatchBy != "" && !roster.IsFact(r.BatchBy):
		return fmt.Errorf("cannot split the hosts into waves by %q, which is not a fact", r.BatchBy)
	}
	return nil
}

// wavesOf returns the waves in which the hosts run. Hosts that are already out of service come first.
func (r Rollout) wavesOf(hosts []*roster.Host, outages rollout.Outages) ([]waves.Wave, error) {
	if r.Resume != nil {
		return r.Resume.wavesOf(hosts, outages)
	}
	planned, err := r.splitIntoWaves(hosts)
	if err != nil || len(outages.Selected) == 0 {
		return planned, err
	}
	isOutOfService := func(i int) bool { return outages.Selected[hosts[i].Identity()] != nil }
	first := waves.Filter(planned, isOutOfService)
	rest := waves.Filter(planned, func(i int) bool { return !isOutOfService(i) })
	return append(first, rest...), nil
}

// newSchedule returns the waves and limits of a run. The caller adds the functions that run the hosts.
func (r Rollout) newSchedule(hosts []*roster.Host, outages rollout.Outages) (s waves.Schedule, err error) {
	s.MaxFail = r.maxFail()
	s.Waves, err = r.wavesOf(hosts, outages)
	for i, h := range hosts {
		if outages.Selected[h.Identity()] != nil {
			s.OutOfService = append(s.OutOfService, i)
		}
	}
	for i := range outages.Others {
		s.OutOfService = append(s.OutOfService, -1-i) // an index that belongs to no host of the run
	}
	return s, err
}

// splitIntoWaves applies Canary, Batch and BatchBy. It leaves out the absent hosts,
// so that none of them becomes a canary or counts toward the size of a wave.
func (r Rollout) splitIntoWaves(hosts []*roster.Host) ([]waves.Wave, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	groups, err := r.groups(hosts)
	if err != nil {
		return nil, err
	}
	planned := waves.Plan(groups, r.Canary, r.batch())
	if r.oneAtATime() {
		for i := range planned {
			planned[i].Limit = 1 // even in a wave of several canaries
		}
	}
	return planned, nil
}

// groups returns the indexes of the hosts, grouped by their value of BatchBy. Hosts with no value come last.
func (r Rollout) groups(hosts []*roster.Host) (groups [][]int, _ error) {
	byValue := map[string][]int{}
	for i, h := range hosts {
		if !h.Absent {
			value := strings.Join(h.Fact(r.BatchBy), ",")
			byValue[value] = append(byValue[value], i)
		}
	}
	withoutValue := byValue[""]
	delete(byValue, "")
	// A mistyped tag would otherwise put the whole fleet in one wave.
	if r.BatchBy != "" && len(byValue) == 0 && len(withoutValue) > 0 {
		return nil, fmt.Errorf("none of the hosts has %s, so they cannot be split into waves by it", r.BatchBy)
	}
	for _, value := range slices.SortedFunc(maps.Keys(byValue), natural.Compare) {
		groups = append(groups, byValue[value])
	}
	return append(groups, withoutValue), nil
}

// absentIndexes returns the indexes of the absent hosts, which are in no wave.
func absentIndexes(hosts []*roster.Host) (indexes []int) {
	for i, h := range hosts {
		if h.Absent {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// oneAtATime reports whether the rollout disrupts hosts without a Batch, and so takes one host at a time.
func (r Rollout) oneAtATime() bool {
	return r.Batch == 0 && (r.drains() || r.Reboot != nil || r.patches())
}

// batch returns Batch, or its default.
func (r Rollout) batch() int {
	if r.oneAtATime() {
		return 1
	}
	return r.Batch
}

func (r Rollout) inWaves() bool { return r.Canary > 0 || r.batch() > 0 || r.BatchBy != "" }

// needsJournal reports whether the run must not start without a journal. That is so if cutting
// the run short could leave hosts in a state, such as drained, that only the journal records.
func (r Rollout) needsJournal() bool {
	return r.inWaves() || r.After != "" || r.Drain != nil || r.Durable
}

// locksHosts reports whether the run is a rollout in the strict sense, which no other rollout may overlap.
func (r Rollout) locksHosts() bool {
	if r.spec != nil {
		return r.spec.IsRollout() && !r.needs.NoLock
	}
	return r.inWaves() || r.After != ""
}

// checkHooks returns an error if a hook's program is missing.
func (r Rollout) checkHooks() error {
	if err := hook.Check(r.Before, r.HookDir); err != nil {
		return fmt.Errorf("the before hook: %w", err)
	}
	if err := hook.Check(r.After, r.HookDir); err != nil {
		return fmt.Errorf("the after hook: %w", err)
	}
	return nil
}

func (r Rollout) maxFail() *int {
	if r.MaxFail == nil && r.inWaves() {
		return new(0)
	}
	return r.MaxFail
}
