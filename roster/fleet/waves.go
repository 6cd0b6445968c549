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
	case r.Canary < 0 || r.Batch < 0 || r.MaxFail != nil && *r.MaxFail < 0:
		return errors.New("a rollout's Canary, Batch and MaxFail cannot be negative")
	case r.BatchBy != "" && !roster.IsFact(r.BatchBy):
		return fmt.Errorf("there is no fact %q to make waves by", r.BatchBy)
	}
	return nil
}

// wavesOf returns the waves for hosts.
func (r Rollout) wavesOf(hosts []*roster.Host) ([]waves.Wave, error) {
	if r.Resume != nil {
		return r.Resume.wavesOf(hosts)
	}
	planned, err := r.split(hosts)
	if err != nil {
		return nil, err
	}
	out := map[int]bool{}
	for _, i := range slices.Concat(r.needs.Drained, r.needs.Down) {
		if i < 0 || i >= len(hosts) {
			return nil, fmt.Errorf("a rollout's Drained or Down holds %d, which is the index of no host", i)
		}
		out[i] = true
	}
	if len(out) == 0 {
		return planned, nil
	}
	return append(waves.Only(planned, func(i int) bool { return out[i] }), waves.Only(planned, func(i int) bool { return !out[i] })...), nil
}

// split leaves the absent hosts out, so that none is a canary or takes up a place in a wave.
func (r Rollout) split(hosts []*roster.Host) ([]waves.Wave, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	groups, err := r.groups(hosts)
	planned := waves.Plan(groups, r.Canary, r.batch())
	if r.batch() != r.Batch {
		for i := range planned {
			planned[i].Limit = 1 // this holds for several canaries too
		}
	}
	return planned, err
}

// groups returns the indexes of the hosts that may share a wave.
func (r Rollout) groups(hosts []*roster.Host) (groups [][]int, _ error) {
	byValue := map[string][]int{}
	for i, h := range hosts {
		if !h.Absent {
			value := strings.Join(h.Fact(r.BatchBy), ",")
			byValue[value] = append(byValue[value], i)
		}
	}
	lacking := byValue[""]
	delete(byValue, "")
	// A mistyped tag would otherwise put the whole fleet in one wave.
	if r.BatchBy != "" && len(byValue) == 0 && len(lacking) > 0 {
		return nil, fmt.Errorf("none of the hosts has %s, so there are no waves to make by it", r.BatchBy)
	}
	for _, value := range slices.SortedFunc(maps.Keys(byValue), natural.Compare) {
		groups = append(groups, byValue[value])
	}
	return append(groups, lacking), nil
}

// absentIndexes returns the positions of the hosts that are in no wave.
func absentIndexes(hosts []*roster.Host) (indexes []int) {
	for i, h := range hosts {
		if h.Absent {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// batch is Batch with its default: a rollout that drains or reboots takes one host at a time.
func (r Rollout) batch() int {
	if r.Batch == 0 && (r.Before != "" || r.Reboot != nil) {
		return 1
	}
	return r.Batch
}

func (r Rollout) inWaves() bool { return r.Canary > 0 || r.batch() > 0 || r.BatchBy != "" }

// needsJournal reports whether a run that was cut short could leave hosts in a state that only its journal can explain.
func (r Rollout) needsJournal() bool { return r.inWaves() || r.After != "" || r.Durable }

func (r Rollout) maxFail() *int {
	if r.MaxFail == nil && r.inWaves() {
		return new(0)
	}
	return r.MaxFail
}
