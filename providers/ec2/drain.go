package ec2

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cloudroster/roster/providers"
)

// The kinds of group.
const (
	targetGroupKind  = "target group"
	scalingGroupKind = "Auto Scaling group"
)

const (
	// propagationLimit allows for a Network Load Balancer, which can take five minutes to act on a change.
	propagationLimit = 6 * time.Minute
	// drainLimit allows for the longest deregistration delay, and for the default timeout of a lifecycle hook.
	drainLimit = time.Hour + propagationLimit
)

// Memberships implements providers.Drainer.
func (a *account) Memberships(ctx context.Context, instances []providers.Instance) (map[string][]providers.Membership, error) {
	region := instances[0].Region
	scalingGroups, err := a.balancerAPI(region).scalingGroupsOf(ctx, instances)
	if err != nil {
		return nil, err
	}
	found := map[string][]providers.Membership{}
	for id, group := range scalingGroups {
		found[id] = append(found[id], group.membership(id, region))
	}
	targets, err := a.scanTargetGroups(ctx, instances, scalingGroups)
	for _, m := range targets {
		found[m.InstanceID] = append(found[m.InstanceID], m)
	}
	return found, err
}

// A groupAPI acts on one group, of either kind.
type groupAPI interface {
	inspect(ctx context.Context, leaving []providers.Membership) (providers.GroupState, error)
	remove(ctx context.Context, m providers.Membership) error
	restore(ctx context.Context, m providers.Membership) error
	// probes returns the results of requests that need the permissions of remove and restore, and name no member.
	probes(ctx context.Context) []error
}

func (a *account) groupAPI(g providers.Group) groupAPI {
	api := a.balancerAPI(g.Location)
	if g.Kind == scalingGroupKind {
		return api.scalingGroup(g.Name)
	}
	return api.targetGroup(g.ID)
}

// Inspect implements providers.Drainer.
func (a *account) Inspect(ctx context.Context, leaving []providers.Membership) (providers.GroupState, error) {
	return a.groupAPI(leaving[0].Group).inspect(ctx, leaving)
}

// Remove implements providers.Drainer.
func (a *account) Remove(ctx context.Context, m providers.Membership) error {
	return a.groupAPI(m.Group).remove(ctx, m)
}

// Restore implements providers.Drainer.
func (a *account) Restore(ctx context.Context, m providers.Membership) error {
	return a.groupAPI(m.Group).restore(ctx, m)
}

var invalidRequestCodes = []string{
	"ValidationError", "InvalidTarget", "MissingParameter", "InvalidParameterValue", "InvalidParameterCombination",
}

// CheckDrain implements providers.DrainChecker. These services have no dry run, so it sends requests that name no
// member. AWS rejects those as invalid, or denies them first.
func (a *account) CheckDrain(ctx context.Context, m providers.Membership) []error {
	return slices.DeleteFunc(a.groupAPI(m.Group).probes(ctx), func(err error) bool {
		return err == nil || slices.Contains(invalidRequestCodes, codeOf(err))
	})
}

// stuck returns the error for a member that has not reached some state in time.
func stuck(state string, limit time.Duration) error {
	return fmt.Errorf("it is still %q after %s", state, limit)
}

// unexpected returns the error for a state that roster has no rule for.
func unexpected(state string) error {
	return fmt.Errorf("it is in the state %q, which roster did not expect; look at the group", state)
}
