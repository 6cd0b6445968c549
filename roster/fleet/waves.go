package fleet

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/natural"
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
func (r Rollout) wavesOf(hosts []*roster.Host) ([]waves.Wave, error) {
	if r.Resume != nil {
		return r.Resume.wavesOf(hosts)
	}
	planned, err := r.splitIntoWaves(hosts)
	if err != nil {
		return nil, err
	}
	outOfService := map[int]bool{}
	for _, i := range slices.Concat(r.needs.Drained, r.needs.Down) {
		if i < 0 || i >= len(hosts) {
			return nil, fmt.Errorf("a rollout's Drained or Down holds %d, which is the index of no host", i)
		}
		outOfService[i] = true
	}
	if len(outOfService) == 0 {
		return planned, nil
	}
	first := waves.Filter(planned, func(i int) bool { return outOfService[i] })
	rest := waves.Filter(planned, func(i int) bool { return !outOfService[i] })
	return append(first, rest...), nil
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

// oneAtATime reports whether the rollout drains or reboots hosts without a Batch, and so takes one host at a time.
func (r Rollout) oneAtATime() bool { return r.Batch == 0 && (r.Before != "" || r.Reboot != nil) }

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
func (r Rollout) needsJournal() bool { return r.inWaves() || r.After != "" || r.Durable }

func (r Rollout) maxFail() *int {
	if r.MaxFail == nil && r.inWaves() {
		return new(0)
	}
	return r.MaxFail
}
