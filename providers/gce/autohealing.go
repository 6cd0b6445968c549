package gce

import (
	"context"
	"errors"
	"fmt"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/cloudroster/roster/providers"
)

// ReplacedOnReboot implements providers.RebootAdviser.
func (p *project) ReplacedOnReboot(ctx context.Context, instances []providers.Instance) (map[string]string, error) {
	type groupInZone struct{ name, zone string }
	heals := map[groupInZone]bool{}
	reasons := map[string]string{}
	for _, in := range instances {
		key := groupInZone{in.ScalingGroup, in.Zone}
		if _, isRead := heals[key]; !isRead {
			manager, err := withStepLimit(ctx, func(ctx context.Context) (*computepb.InstanceGroupManager, error) {
				return p.getManager(ctx, in)
			})
			if err != nil && !errors.Is(err, errNotFound) {
				return nil, err
			}
			heals[key] = autoheals(manager)
		}
		if heals[key] {
			reasons[in.ID] = fmt.Sprintf("%s %s has autohealing, which recreates an instance that fails its health check; "+
				"set the group's action on a failed health check to do-nothing for the time of the rollout",
				managedKind, in.ScalingGroup)
		}
	}
	return reasons, nil
}

// getManager returns the managed group of an instance, which may be of its zone or of its region.
func (p *project) getManager(ctx context.Context, in providers.Instance) (*computepb.InstanceGroupManager, error) {
	const permission = "compute.instanceGroupManagers.get"
	zonal, err := compute.NewInstanceGroupManagersRESTClient(ctx, p.session.computeOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	manager, err := callAPI(ctx, permission, func() (*computepb.InstanceGroupManager, error) {
		return zonal.Get(ctx, &computepb.GetInstanceGroupManagerRequest{
			Project:              p.id,
			Zone:                 in.Zone,
			InstanceGroupManager: in.ScalingGroup,
		})
	})
	if !errors.Is(err, errNotFound) {
		return manager, err
	}
	regional, err := compute.NewRegionInstanceGroupManagersRESTClient(ctx, p.session.computeOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	return callAPI(ctx, permission, func() (*computepb.InstanceGroupManager, error) {
		return regional.Get(ctx, &computepb.GetRegionInstanceGroupManagerRequest{
			Project:              p.id,
			Region:               in.Region,
			InstanceGroupManager: in.ScalingGroup,
		})
	})
}

// autoheals reports whether a group recreates an instance that fails its health check. manager may be nil.
func autoheals(manager *computepb.InstanceGroupManager) bool {
	policy := manager.GetInstanceLifecyclePolicy()
	action := policy.GetOnFailedHealthCheck()
	if action == "" || action == "DEFAULT_ACTION" {
		action = policy.GetDefaultActionOnFailure()
	}
	for _, healing := range manager.GetAutoHealingPolicies() {
		if healing.GetHealthCheck() != "" && action != "DO_NOTHING" {
			return true
		}
	}
	return false
}
