package ec2

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/watch"
)

// A target is one member of a target group. It is sent back whole: without its port, AWS reports that it has
// deregistered a target, and does nothing.
type target struct {
	ID           string  `json:"id"`
	Port         int32   `json:"port"`
	Zone         *string `json:"zone,omitempty"`
	QuicServerID *string `json:"quic_server_id,omitempty"`
}

func (t target) key() string { return net.JoinHostPort(t.ID, fmt.Sprint(t.Port)) }

func (t target) inRequest() []types.TargetDescription {
	return []types.TargetDescription{{Id: &t.ID, Port: &t.Port, AvailabilityZone: t.Zone, QuicServerId: t.QuicServerID}}
}

// A targetState is a target, and what its group says of it.
type targetState struct {
	target
	state  types.TargetHealthStateEnum
	reason types.TargetHealthReasonEnum
}

func (t targetState) String() string {
	if t.reason == "" {
		return cmp.Or(string(t.state), "not registered")
	}
	return fmt.Sprintf("%s: %s", t.state, t.reason)
}

// isOut reports whether the target is no member at all. That is so for the zero value.
func (t targetState) isOut() bool { return t.ID == "" }

func (t targetState) isDraining() bool { return t.state == types.TargetHealthStateEnumDraining }

func (t targetState) health() providers.Health {
	switch t.state {
	case types.TargetHealthStateEnumHealthy:
		return providers.Healthy
	case types.TargetHealthStateEnumInitial, types.TargetHealthStateEnumUnhealthy, types.TargetHealthStateEnumUnhealthyDraining:
		return providers.Unhealthy
	case types.TargetHealthStateEnumUnused: // it has no load balancer, or that does not use its zone
		return providers.Unchecked
	}
	if t.reason == types.TargetHealthReasonEnumHealthCheckDisabled {
		return providers.Healthy // it gets traffic, and this is the best that the group will ever say
	}
	return providers.Health(t.String())
}

// isKnown reports whether the state is one that a target passes through by itself.
func (t targetState) isKnown() bool {
	return t.isOut() || t.isDraining() || t.health().IsSettled() || t.state == types.TargetHealthStateEnumUnavailable
}

// readTargets returns the members of a target group.
func (api *balancerAPI) readTargets(ctx context.Context, arn string) (targets []targetState, _ error) {
	request := &elb.DescribeTargetHealthInput{TargetGroupArn: &arn}
	out, err := call(ctx, api.elbReads, "elasticloadbalancing:DescribeTargetHealth", api.describeTargetHealth, request)
	if err != nil {
		return nil, err
	}
	if out.TargetHealthDescriptions == nil {
		return nil, errNotAListing
	}
	for _, d := range out.TargetHealthDescriptions {
		if d.Target == nil || d.TargetHealth == nil || d.TargetHealth.State == "" {
			return nil, errNotAListing
		}
		t := targetState{state: d.TargetHealth.State, reason: d.TargetHealth.Reason}
		t.target = target{aws.ToString(d.Target.Id), aws.ToInt32(d.Target.Port), d.Target.AvailabilityZone, d.Target.QuicServerId}
		if t.reason != types.TargetHealthReasonEnumNotRegistered {
			targets = append(targets, t)
		}
	}
	return targets, nil
}

// A targetGroup implements groupAPI.
type targetGroup struct {
	api     *balancerAPI
	arn     string
	targets *watch.Value[[]targetState]
}

func (api *balancerAPI) targetGroup(arn string) *targetGroup {
	return api.targetGroups.Get(arn, func() *targetGroup {
		read := func(ctx context.Context) ([]targetState, error) { return api.readTargets(ctx, arn) }
		return &targetGroup{api: api, arn: arn, targets: watch.New(read)}
	})
}

func (g *targetGroup) inspect(ctx context.Context, _ []providers.Membership) (providers.GroupState, error) {
	targets, err := g.targets.Recent(ctx)
	state := providers.GroupState{Members: map[string]providers.Health{}}
	for _, t := range targets {
		state.Members[t.key()] = t.health()
	}
	return state, err
}

func findTarget(targets []targetState, m providers.Membership) targetState {
	if i := slices.IndexFunc(targets, func(t targetState) bool { return t.key() == m.Member }); i >= 0 {
		return targets[i]
	}
	return targetState{}
}

// await waits until a member's state is the wanted one, and returns that state.
func (g *targetGroup) await(
	ctx context.Context, m providers.Membership, limit time.Duration, isWanted func(targetState) bool,
) (current targetState, _ error) {
	reached, err := g.targets.Await(ctx, limit, func(targets []targetState) (bool, error) {
		current = findTarget(targets, m)
		if !current.isKnown() {
			return false, unexpected(current.String())
		}
		return isWanted(current), nil
	})
	if err == nil && !reached {
		err = stuck(current.String(), limit)
	}
	return current, err
}

func detailsOf(m providers.Membership) (details targetDetails, _ error) {
	if err := json.Unmarshal(m.Details, &details); err != nil || details.Target.key() != m.Member {
		return details, errors.New("its record is damaged")
	}
	return details, nil
}

func (g *targetGroup) remove(ctx context.Context, m providers.Membership) error {
	details, err := detailsOf(m)
	if err != nil {
		return err
	}
	targets, err := g.targets.Fresh(ctx)
	if err != nil {
		return err
	}
	current := findTarget(targets, m)
	if !current.isOut() && !current.isDraining() && m.Through == "" {
		if err := g.deregister(ctx, details.Target.inRequest()); err != nil {
			return err
		}
	}
	hasBegun := func(t targetState) bool { return t.isOut() || t.isDraining() }
	if !hasBegun(current) {
		if current, err = g.await(ctx, m, propagationLimit, hasBegun); err != nil {
			return err
		}
	}
	if current.isDraining() {
		if current, err = g.await(ctx, m, drainLimit, func(t targetState) bool { return !t.isDraining() }); err != nil {
			return err
		}
	}
	if !current.isOut() {
		return fmt.Errorf("it is %q again, so something else has registered it, as ECS and Kubernetes do", current)
	}
	return nil
}

func (g *targetGroup) restore(ctx context.Context, m providers.Membership) error {
	details, err := detailsOf(m)
	if err != nil {
		return err
	}
	// A deregistration may not show yet, so the target is registered even if it looks like a member. That is harmless.
	if m.Through == "" {
		if err := g.register(ctx, details.Target.inRequest()); err != nil {
			return err
		}
	}
	isMember := func(t targetState) bool { return !t.isOut() && !t.isDraining() }
	current, err := g.await(ctx, m, propagationLimit, isMember)
	isHealthy := func(t targetState) bool { return t.health() == providers.Healthy }
	if err == nil && m.Health == providers.Healthy && !isHealthy(current) {
		_, err = g.await(ctx, m, details.healthLimit(), isHealthy)
	}
	return err
}

func (g *targetGroup) deregister(ctx context.Context, targets []types.TargetDescription) error {
	defer g.targets.Changed()
	request := &elb.DeregisterTargetsInput{TargetGroupArn: &g.arn, Targets: targets}
	_, err := call(ctx, g.api.elbChanges, "elasticloadbalancing:DeregisterTargets", g.api.deregisterTargets, request)
	return err
}

func (g *targetGroup) register(ctx context.Context, targets []types.TargetDescription) error {
	defer g.targets.Changed()
	request := &elb.RegisterTargetsInput{TargetGroupArn: &g.arn, Targets: targets}
	_, err := call(ctx, g.api.elbChanges, "elasticloadbalancing:RegisterTargets", g.api.registerTargets, request)
	return err
}

func (g *targetGroup) probes(ctx context.Context) []error {
	none := []types.TargetDescription{}
	return []error{g.deregister(ctx, none), g.register(ctx, none)}
}
