package ec2

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/providers"
)

// This file moves an instance of an Auto Scaling group into standby and out of it.

// A transition is a move between two lifecycle states.
type transition struct {
	from, to types.LifecycleState
	// isUnderWay reports whether an instance is between the two, on its way to the second.
	isUnderWay func(types.Instance) bool
}

var (
	intoStandby  = transition{types.LifecycleStateInService, types.LifecycleStateStandby, isInStandby}
	outOfStandby = transition{types.LifecycleStateStandby, types.LifecycleStateInService, isPending}
)

func (g *scalingGroup) remove(ctx context.Context, m providers.Membership) error {
	return g.move(ctx, m.InstanceID, intoStandby, func() error { return g.enterStandby(ctx, []string{m.InstanceID}) })
}

// lag is how long a group may take to show a request that it has accepted.
const lag = 5 * time.Second

func (g *scalingGroup) restore(ctx context.Context, m providers.Membership) error {
	current, err := g.state.Fresh(ctx)
	if err != nil {
		return err
	}
	in := current.instance(m.InstanceID)
	if in.InstanceId == nil {
		return &providers.Error{Message: "someone has detached it", Kind: providers.ErrGone}
	}
	if err := current.checkRoom(in); err != nil {
		return err
	}
	// A killed roster may only just have sent it into standby.
	if in.LifecycleState == types.LifecycleStateInService && !retry.Sleep(ctx, lag) {
		return ctx.Err()
	}
	return g.move(ctx, m.InstanceID, outOfStandby, func() error { return g.exitStandby(ctx, []string{m.InstanceID}) })
}

// move takes an instance through a transition, from any point on the way to standby or back.
func (g *scalingGroup) move(ctx context.Context, id string, t transition, send func() error) error {
	current, err := g.state.Fresh(ctx)
	if err != nil {
		return err
	}
	// A move in the other direction, which a killed roster began, cannot be called off.
	if in := current.instance(id); in.LifecycleState != t.from && in.LifecycleState != t.to && !t.isUnderWay(in) {
		if err := g.awaitState(ctx, id, t.from); err != nil {
			return err
		}
	}
	hasBegun := func(s *scalingState) (bool, error) {
		in := s.instance(id)
		if in.LifecycleState == t.to || t.isUnderWay(in) {
			return true, nil
		}
		if in.LifecycleState != t.from {
			return false, unexpected(string(healthOf(in)))
		}
		return false, nil
	}
	if err := g.change(ctx, hasBegun, send); err != nil {
		return err
	}
	return g.awaitState(ctx, id, t.to)
}

// awaitState waits until an instance is in service or in standby. It fails if the instance leaves the path between them.
func (g *scalingGroup) awaitState(ctx context.Context, id string, wanted types.LifecycleState) error {
	var in types.Instance
	reached, err := g.state.Await(ctx, drainLimit, func(s *scalingState) (bool, error) {
		in = s.instance(id)
		if !isInStandby(in) && !isPending(in) && in.LifecycleState != types.LifecycleStateInService {
			return false, unexpected(string(healthOf(in)))
		}
		return in.LifecycleState == wanted, nil
	})
	if err == nil && !reached {
		return stuck(string(in.LifecycleState), drainLimit)
	}
	return err
}

// enterStandby lowers the desired capacity too. The group would otherwise launch a replacement, and terminate some
// instance when this one comes back.
func (g *scalingGroup) enterStandby(ctx context.Context, ids []string) error {
	request := &autoscaling.EnterStandbyInput{
		AutoScalingGroupName:           &g.name,
		InstanceIds:                    ids,
		ShouldDecrementDesiredCapacity: new(true),
	}
	_, err := call(ctx, g.api.scalingCalls, "autoscaling:EnterStandby", g.api.enterStandby, request, noRetries)
	return err
}

func (g *scalingGroup) exitStandby(ctx context.Context, ids []string) error {
	request := &autoscaling.ExitStandbyInput{AutoScalingGroupName: &g.name, InstanceIds: ids}
	_, err := call(ctx, g.api.scalingCalls, "autoscaling:ExitStandby", g.api.exitStandby, request, noRetries)
	return err
}

func (g *scalingGroup) probes(ctx context.Context) []error {
	_, refreshErr := g.refresh.Recent(ctx)
	return []error{refreshErr, g.enterStandby(ctx, nil), g.exitStandby(ctx, nil)}
}
