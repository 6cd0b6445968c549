package fleet

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/natural"
	"github.com/cloudroster/roster/internal/waves"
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
	for _, i := range slices.Concat(r.Drained, r.Down) {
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

func (r Rollout) split(hosts []*roster.Host) ([]waves.Wave, error) {
	if err := r.check(); err != nil || r.BatchBy == "" {
		return waves.Plan(waves.InOrder(len(hosts)), r.Canary, r.Batch), err
	}
	byValue := map[string][]int{}
	for i, h := range hosts {
		value := strings.Join(h.Fact(r.BatchBy), ",")
		byValue[value] = append(byValue[value], i)
	}
	lacking := byValue[""]
	delete(byValue, "")
	// A mistyped tag would otherwise put the whole fleet in one wave.
	if len(byValue) == 0 && len(hosts) > 0 {
		return nil, fmt.Errorf("none of the hosts has %s, so there are no waves to make by it", r.BatchBy)
	}
	var groups [][]int
	for _, value := range slices.SortedFunc(maps.Keys(byValue), natural.Compare) {
		groups = append(groups, byValue[value])
	}
	return waves.Plan(append(groups, lacking), r.Canary, r.Batch), nil
}

func (r Rollout) maxFail() *int {
	if r.MaxFail == nil && (r.Canary+r.Batch > 0 || r.BatchBy != "") {
		return new(0)
	}
	return r.MaxFail
}
