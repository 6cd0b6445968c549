package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// This file has what comes before a run's first host. None of it changes anything.

// Scan finds the memberships of the hosts, with one call for each source.
func Scan(ctx context.Context, hosts []*Host) error {
	bySource := map[roster.Source][]*Host{}
	for _, h := range hosts {
		bySource[h.Source] = append(bySource[h.Source], h)
	}
	scans, ctx := errgroup.WithContext(ctx)
	for source, hosts := range bySource {
		scans.Go(func() error {
			instances := make([]providers.Instance, len(hosts))
			for i, h := range hosts {
				instances[i] = h.Instance
			}
			found, err := hosts[0].Drainer.Memberships(ctx, instances)
			if err != nil {
				return fmt.Errorf("finding the load balancers of %s: %w", source, err)
			}
			for _, h := range hosts {
				h.Found = found[h.Instance.ID]
			}
			return nil
		})
	}
	return scans.Wait()
}

// CheckMemberships returns an error if any of the hosts cannot be drained.
func CheckMemberships(hosts []*Host) error {
	var without []string
	for _, h := range hosts {
		if len(h.Found) == 0 {
			without = append(without, h.Name)
		}
		for _, m := range h.Found {
			if err := checkSettled(m); err != nil {
				return fmt.Errorf("%s cannot be drained: %w", h.Name, err)
			}
		}
	}
	if len(without) > 0 {
		return fmt.Errorf("--drain found no load balancer or scaling group for %s; leave that out of the target or, "+
			"for a kind of balancer that roster does not know, use --before and --after", target.Brief(without))
	}
	return nil
}

// CheckPermissions tests each group of the hosts once. A role that may remove a host but not add it would strand it.
// It returns an error for each missing permission, which names the first group that lacks it.
func CheckPermissions(ctx context.Context, hosts []*Host) (failures []error) {
	checked := map[providers.Group]bool{}
	reported := map[string]bool{}
	for _, h := range hosts {
		checker, ok := h.Drainer.(providers.DrainChecker)
		for _, m := range h.Found {
			if !ok || m.Through != "" || checked[m.Group] {
				continue
			}
			checked[m.Group] = true
			for _, err := range checker.CheckDrain(ctx, m) {
				if fix := fixOf(err); !reported[fix] {
					reported[fix] = true
					failures = append(failures, fmt.Errorf("%s: %w", m.Group, err))
				}
			}
		}
	}
	return failures
}

// fixOf returns the part of an error that is the same for every group.
func fixOf(err error) string {
	if cloudErr, ok := errors.AsType[*providers.Error](err); ok {
		return cloudErr.Hint
	}
	return err.Error()
}

// A Wave is some hosts, of which at most Limit are drained at once.
type Wave struct {
	Hosts []*Host
	Limit int
}

// CheckWaves returns an error if a wave would be refused. Otherwise it returns the adjustments that the waves need.
//
// It skips a group in which one of the hosts is drained already. That host comes back first, so the group's state now
// says little about the later waves. Each host is still checked just before its drain.
func (c *Coordinator) CheckWaves(ctx context.Context, waves []Wave) (needed []providers.Adjustment, _ error) {
	var skipped []providers.Group
	for _, wave := range waves {
		for _, h := range wave.Hosts {
			skipped = append(skipped, c.changes[h.Identity].Groups()...)
		}
	}
	for _, wave := range waves {
		for _, group := range Groups(wave.Hosts) {
			if slices.Contains(skipped, group) {
				continue
			}
			for _, together := range worstCases(wave, group) {
				fixes, err := c.checkTogether(ctx, together, group)
				if err != nil {
					return nil, err
				}
				needed = withNewest(needed, fixes)
			}
		}
	}
	return needed, nil
}

// Groups returns the groups that the hosts were found in.
func Groups(hosts []*Host) []providers.Group {
	var all []providers.Membership
	for _, h := range hosts {
		all = append(all, h.Found...)
	}
	return groupsOf(all)
}

func (c *Coordinator) checkTogether(ctx context.Context, hosts []*Host, group providers.Group) ([]providers.Adjustment, error) {
	var names []string
	var leaving []providers.Membership
	for _, h := range hosts {
		names = append(names, h.Name)
		leaving = append(leaving, inGroup(h.Found, group)...)
	}
	state, err := inspect(ctx, hosts[0].Drainer, leaving)
	if err != nil {
		return nil, err
	}
	fixes, err := c.options.judge(state, leaving, nil)
	switch {
	case err == nil:
		return fixes, nil
	case len(hosts) == 1:
		return nil, fmt.Errorf("%s cannot be drained: %w", names[0], err)
	}
	return nil, fmt.Errorf("%s cannot be drained in one wave, so try a smaller --batch: %w", target.Brief(names), err)
}

// worstCases returns the sets of a wave's hosts that would do a group the most harm if they were drained together.
// If the wave has more members than its limit, there is a set for each zone, which takes the healthy ones first.
func worstCases(wave Wave, group providers.Group) (cases [][]*Host) {
	members := slices.DeleteFunc(slices.Clone(wave.Hosts), func(h *Host) bool { return len(inGroup(h.Found, group)) == 0 })
	if len(members) <= wave.Limit {
		return [][]*Host{members}
	}
	var zones []string
	for _, h := range members {
		zones = append(zones, h.Instance.Zone)
	}
	for _, zone := range slices.Compact(slices.Sorted(slices.Values(zones))) {
		rank := func(h *Host) (rank int) {
			if inGroup(h.Found, group)[0].Health != providers.Healthy {
				rank += 2
			}
			if h.Instance.Zone != zone {
				rank++
			}
			return rank
		}
		ranked := slices.SortedStableFunc(slices.Values(members), func(a, b *Host) int { return cmp.Compare(rank(a), rank(b)) })
		cases = append(cases, ranked[:wave.Limit])
	}
	return cases
}
