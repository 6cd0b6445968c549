package ec2

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cloudroster/roster/providers"
)

// This file works out what an Auto Scaling group would do if members went into standby, or were rebooted.

// The settings that an adjustment can change. They are a stored format.
const (
	minSize     = "MinSize"
	azRebalance = "AZRebalance"

	processActive    = "active"
	processSuspended = "suspended"
)

// A scalingState is an Auto Scaling group at one moment.
type scalingState struct{ types.AutoScalingGroup }

func (s *scalingState) name() string { return aws.ToString(s.AutoScalingGroupName) }

// instance returns the zero value if the instance is not in the group.
func (s *scalingState) instance(id string) types.Instance {
	if i := slices.IndexFunc(s.Instances, func(in types.Instance) bool { return aws.ToString(in.InstanceId) == id }); i >= 0 {
		return s.Instances[i]
	}
	return types.Instance{}
}

func isInStandby(in types.Instance) bool {
	return in.LifecycleState == types.LifecycleStateStandby || in.LifecycleState == types.LifecycleStateEnteringStandby
}

func isPending(in types.Instance) bool {
	return strings.HasPrefix(string(in.LifecycleState), string(types.LifecycleStatePending))
}

func healthOf(in types.Instance) providers.Health {
	switch {
	case in.LifecycleState != types.LifecycleStateInService:
		return providers.Health(cmp.Or(in.LifecycleState, "not a member"))
	case strings.EqualFold(aws.ToString(in.HealthStatus), "Healthy"):
		return providers.Healthy
	}
	return providers.Unhealthy
}

// weightOf returns how much of the group's capacity an instance counts for.
func weightOf(in types.Instance) int {
	weight, _ := strconv.Atoi(aws.ToString(in.WeightedCapacity)) // most instances have none
	return max(weight, 1)
}

func (s *scalingState) membership(instanceID, region string) providers.Membership {
	arn := aws.ToString(s.AutoScalingGroupARN)
	return providers.Membership{
		Group:      providers.Group{ID: arn, Kind: scalingGroupKind, Name: s.name(), Location: region},
		InstanceID: instanceID,
		Member:     instanceID,
		Note:       "by standby",
		Leftover:   fmt.Sprint("its desired capacity stays lower by ", weightOf(s.instance(instanceID))),
		Health:     healthOf(s.instance(instanceID)),
	}
}

func (s *scalingState) hasTargetGroup(arn string) bool {
	isIt := func(source types.TrafficSourceIdentifier) bool { return aws.ToString(source.Identifier) == arn }
	return slices.Contains(s.TargetGroupARNs, arn) || slices.ContainsFunc(s.TrafficSources, isIt)
}

func (s *scalingState) isSuspended(process string) bool {
	return slices.ContainsFunc(s.SuspendedProcesses, func(p types.SuspendedProcess) bool {
		return aws.ToString(p.ProcessName) == process
	})
}

// setting returns the value of a setting that an adjustment can change.
func (s *scalingState) setting(name string) string {
	switch {
	case name == minSize:
		return fmt.Sprint(aws.ToInt32(s.MinSize))
	case s.isSuspended(name):
		return processSuspended
	}
	return processActive
}

// obstacles returns what keeps these members from going into standby and coming back.
func (s *scalingState) obstacles(leaving []providers.Membership) (obstacles []providers.Obstacle) {
	group := leaving[0].Group
	refuse := func(format string, args ...any) {
		obstacles = append(obstacles, providers.Obstacle{Reason: group.String() + " " + fmt.Sprintf(format, args...)})
	}
	adjust := func(setting, to, reason string) {
		fix := &providers.Adjustment{Group: group, Setting: setting, From: s.setting(setting), To: to}
		obstacles = append(obstacles, providers.Obstacle{Reason: group.String() + " " + reason, Fix: fix})
	}
	for _, process := range []string{"Launch", "AddToLoadBalancer"} {
		if s.isSuspended(process) {
			refuse("has its %s process suspended, so an instance could not come back from standby; resume it first", process)
		}
	}
	if source := s.otherTrafficSource(); source != "" {
		refuse("gets traffic from %s, whose health checks roster cannot read; use --before and --after", source)
	}
	isLeaving := map[string]bool{}
	desired := int(aws.ToInt32(s.DesiredCapacity))
	for _, m := range leaving {
		isLeaving[m.InstanceID] = true
		if in := s.instance(m.InstanceID); in.LifecycleState == types.LifecycleStateInService {
			desired -= weightOf(in)
		}
	}
	if least := int(aws.ToInt32(s.MinSize)); desired < least {
		adjust(minSize, fmt.Sprint(max(desired, 0)), fmt.Sprintf("would shrink to %d, and its MinSize is %d", desired, least))
	}
	if !s.isSuspended(azRebalance) && s.unbalancesZones(isLeaving) {
		adjust(azRebalance, processSuspended, "would be so uneven across its zones that AZRebalance could terminate an instance")
	}
	return obstacles
}

// otherTrafficSource describes one of the group's sources of traffic that is not a target group, or returns "".
func (s *scalingState) otherTrafficSource() string {
	if len(s.LoadBalancerNames) > 0 {
		return "the Classic Load Balancer " + s.LoadBalancerNames[0]
	}
	for _, source := range s.TrafficSources {
		if kind := aws.ToString(source.Type); kind != "elbv2" {
			return kind + " " + aws.ToString(source.Identifier)
		}
	}
	return ""
}

// unbalancesZones reports whether, at any moment while some members leave and come back, moving an instance between
// zones would make the group more even. The worst moment is when those of one zone are out, and all the others are in.
// A group that is already as uneven, because a zone has no capacity, is made no worse.
func (s *scalingState) unbalancesZones(isLeaving map[string]bool) bool {
	whole, leaving := map[string]int{}, map[string]int{}
	for _, zone := range s.AvailabilityZones {
		whole[zone] = 0
	}
	heaviest := 1
	for _, in := range s.Instances {
		zone := aws.ToString(in.AvailabilityZone)
		switch {
		case isLeaving[aws.ToString(in.InstanceId)]:
			whole[zone] += weightOf(in)
			leaving[zone] += weightOf(in)
		case in.LifecycleState == types.LifecycleStateInService, isPending(in):
			whole[zone] += weightOf(in)
		}
		heaviest = max(heaviest, weightOf(in))
	}
	for zone, weight := range leaving {
		worst := maps.Clone(whole)
		worst[zone] -= weight
		if spread(worst) > max(heaviest, spread(whole)) {
			return true
		}
	}
	return false
}

// spread returns the difference between the largest zone and the smallest.
func spread(byZone map[string]int) int {
	sizes := slices.Sorted(maps.Values(byZone))
	return sizes[len(sizes)-1] - sizes[0]
}

// replacesOnReboot reports whether the group would replace an instance for failing a load balancer's health checks.
// Suspending only ReplaceUnhealthy does not prevent that: the instance is replaced when the process is resumed.
func (s *scalingState) replacesOnReboot(instanceID string) bool {
	checks := strings.Split(aws.ToString(s.HealthCheckType), ",")
	usesBalancer := slices.Contains(checks, "ELB") || slices.Contains(checks, "VPC_LATTICE")
	hasBalancer := len(s.TargetGroupARNs)+len(s.LoadBalancerNames)+len(s.TrafficSources) > 0
	in := s.instance(instanceID)
	isChecked := in.InstanceId != nil && in.LifecycleState != types.LifecycleStateStandby
	return usesBalancer && hasBalancer && !s.isSuspended("HealthCheck") && isChecked
}

// checkRoom returns an error if an instance cannot leave standby, because the group has grown meanwhile.
func (s *scalingState) checkRoom(in types.Instance) error {
	most := int(aws.ToInt32(s.MaxSize))
	if in.LifecycleState == types.LifecycleStateStandby && int(aws.ToInt32(s.DesiredCapacity))+weightOf(in) > most {
		return fmt.Errorf("the group has grown to its MaxSize of %d, so no instance can leave standby; "+
			"raise MaxSize, or lower the desired capacity", most)
	}
	return nil
}
