package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cloudroster/roster/providers"
)

// This file has the rules that refuse a drain. They apply to each wave before a run starts, and again to each host.

// inspect returns a group's state. A group that is gone has no members.
func inspect(ctx context.Context, d providers.Drainer, leaving []providers.Membership) (providers.GroupState, error) {
	state, err := d.Inspect(ctx, leaving)
	if err != nil && !errors.Is(err, providers.ErrGone) {
		return state, fmt.Errorf("reading %s: %w", leaving[0].Group, err)
	}
	return state, nil
}

// checkSettled refuses a member that is in the middle of something.
func checkSettled(m providers.Membership) error {
	if m.Health.IsSettled() {
		return nil
	}
	return fmt.Errorf("its state in %s is %q, which is not roster's doing; try again when that has ended", m.Group, m.Health)
}

// judge returns an error if some members may not leave a group beside others that are leaving.
// Otherwise it returns the adjustments that must be made first.
func (o Options) judge(state providers.GroupState, own, others []providers.Membership) (fixes []providers.Adjustment, _ error) {
	for _, obstacle := range state.Obstacles {
		if obstacle.Fix == nil {
			return nil, errors.New(obstacle.Reason)
		}
	}
	if !o.AllowOutage && causesOutage(state, own, others) {
		return nil, fmt.Errorf("%s would have no healthy member left; to accept that, add --allow-outage", own[0].Group)
	}
	for _, obstacle := range state.Obstacles {
		if !o.AdjustGroup {
			return nil, fmt.Errorf("%s; to let roster change %s while hosts are drained, add --adjust-group",
				obstacle.Reason, obstacle.Fix.Setting)
		}
		fixes = append(fixes, *obstacle.Fix)
	}
	return fixes, nil
}

// causesOutage reports whether one of own gets traffic, and every member that gets traffic is leaving.
func causesOutage(state providers.GroupState, own, others []providers.Membership) bool {
	serving := membersWith(state, providers.Healthy)
	if len(serving) == 0 {
		// A load balancer with no healthy member may send traffic to all of them.
		serving = membersWith(state, providers.Unhealthy)
	}
	servesNow := slices.ContainsFunc(own, func(m providers.Membership) bool { return serving[m.Member] })
	for _, m := range slices.Concat(own, others) {
		delete(serving, m.Member)
	}
	return servesNow && len(serving) == 0
}

func membersWith(state providers.GroupState, wanted providers.Health) map[string]bool {
	members := map[string]bool{}
	for member, health := range state.Members {
		if health == wanted {
			members[member] = true
		}
	}
	return members
}
