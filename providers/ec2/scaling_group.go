package ec2

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/watch"
)

// A scalingGroup reads an Auto Scaling group, and changes its settings. With standby.go, it implements groupAPI.
type scalingGroup struct {
	api   *balancerAPI
	name  string
	state *watch.Value[*scalingState]
	// refresh is the status of the instance refresh that is under way, or "".
	refresh *watch.Value[types.InstanceRefreshStatus]
}

func (api *balancerAPI) scalingGroup(name string) *scalingGroup {
	return api.scalingGroups.Get(name, func() *scalingGroup {
		g := &scalingGroup{api: api, name: name}
		g.state = watch.New(g.readState)
		g.refresh = watch.New(g.readRefresh)
		return g
	})
}

var errNoScalingGroup = &providers.Error{Message: "the group no longer exists", Kind: providers.ErrGone}

func (g *scalingGroup) readState(ctx context.Context) (*scalingState, error) {
	request := &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{g.name}}
	out, err := call(ctx, g.api.scalingCalls, "autoscaling:DescribeAutoScalingGroups", g.api.describeScalingGroups, request)
	switch {
	case err != nil:
		return nil, err
	case out.AutoScalingGroups == nil:
		return nil, errNotAListing
	case len(out.AutoScalingGroups) == 0:
		return nil, errNoScalingGroup
	}
	return &scalingState{out.AutoScalingGroups[0]}, nil
}

var endedRefreshes = []types.InstanceRefreshStatus{
	types.InstanceRefreshStatusSuccessful,
	types.InstanceRefreshStatusFailed,
	types.InstanceRefreshStatusCancelled,
	types.InstanceRefreshStatusRollbackSuccessful,
	types.InstanceRefreshStatusRollbackFailed,
}

// readRefresh reads only the first page, because the newest refresh comes first.
func (g *scalingGroup) readRefresh(ctx context.Context) (types.InstanceRefreshStatus, error) {
	request := &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &g.name}
	out, err := call(ctx, g.api.scalingCalls, "autoscaling:DescribeInstanceRefreshes", g.api.describeRefreshes, request)
	if err != nil {
		return "", err
	}
	for _, refresh := range out.InstanceRefreshes {
		if !slices.Contains(endedRefreshes, refresh.Status) {
			return refresh.Status, nil
		}
	}
	return "", nil
}

// scalingGroupsOf returns the Auto Scaling group of each instance that has one, by instance id.
func (api *balancerAPI) scalingGroupsOf(ctx context.Context, instances []providers.Instance) (map[string]*scalingState, error) {
	const maxIDs = 50
	names := map[string]string{}
	for ids := range slices.Chunk(instanceIDs(instances), maxIDs) {
		err := eachPage(func(token *string) (page, error) {
			request := &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: ids, NextToken: token}
			const action = "autoscaling:DescribeAutoScalingInstances"
			out, err := call(ctx, api.scalingCalls, action, api.describeScalingInstances, request)
			if err != nil {
				return page{}, err
			}
			for _, in := range out.AutoScalingInstances {
				names[aws.ToString(in.InstanceId)] = aws.ToString(in.AutoScalingGroupName)
			}
			return page{nextToken: out.NextToken, isList: out.AutoScalingInstances != nil}, nil
		})
		if err != nil {
			return nil, err
		}
	}
	groups := map[string]*scalingState{}
	for id, name := range names {
		state, err := api.scalingGroup(name).state.Recent(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", scalingGroupKind, name, err)
		}
		groups[id] = state
	}
	return groups, nil
}

func (g *scalingGroup) inspect(ctx context.Context, leaving []providers.Membership) (state providers.GroupState, _ error) {
	current, err := g.state.Recent(ctx)
	if err != nil {
		return state, err
	}
	refresh, err := g.refresh.Recent(ctx)
	if err != nil {
		return state, err
	}
	state.Members = map[string]providers.Health{}
	for _, in := range current.Instances {
		state.Members[aws.ToString(in.InstanceId)] = healthOf(in)
	}
	state.Obstacles = current.obstacles(leaving)
	if refresh != "" {
		reason := fmt.Sprintf("%s has an instance refresh that is %s, which may terminate an instance in standby; "+
			"wait for it, or cancel it", leaving[0].Group, refresh)
		state.Obstacles = append(state.Obstacles, providers.Obstacle{Reason: reason})
	}
	return state, nil
}

// Adjust implements providers.Adjuster.
func (a *account) Adjust(ctx context.Context, adjustment providers.Adjustment) error {
	g := a.balancerAPI(adjustment.Group.Location).scalingGroup(adjustment.Group.Name)
	return g.change(ctx, func(current *scalingState) (isDone bool, err error) {
		switch value := current.setting(adjustment.Setting); value {
		case adjustment.To:
			return true, nil
		case adjustment.From:
			return false, nil
		default:
			return false, fmt.Errorf("it stays %s, because %w", value, providers.ErrOtherValue)
		}
	}, func() error { return g.set(ctx, adjustment.Setting, adjustment.To) })
}

func (g *scalingGroup) set(ctx context.Context, setting, value string) error {
	api := g.api
	if setting == minSize {
		size, err := strconv.ParseInt(value, 10, 32)
		if err != nil {
			return err
		}
		request := &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &g.name, MinSize: new(int32(size))}
		_, err = call(ctx, api.scalingCalls, "autoscaling:UpdateAutoScalingGroup", api.updateScalingGroup, request, noRetries)
		return err
	}
	processes := []string{azRebalance} // with no list, a request would be about every process
	// Before a suspension this changes nothing, and shows that roster will be allowed to end it.
	resume := &autoscaling.ResumeProcessesInput{AutoScalingGroupName: &g.name, ScalingProcesses: processes}
	_, err := call(ctx, api.scalingCalls, "autoscaling:ResumeProcesses", api.resumeProcesses, resume, noRetries)
	if err == nil && value == processSuspended {
		suspend := &autoscaling.SuspendProcessesInput{AutoScalingGroupName: &g.name, ScalingProcesses: processes}
		_, err = call(ctx, api.scalingCalls, "autoscaling:SuspendProcesses", api.suspendProcesses, suspend, noRetries)
	}
	return err
}

// noRetries keeps the SDK from repeating a request that may have been carried out. change looks first.
func noRetries(o *autoscaling.Options) { o.Retryer = aws.NopRetryer{} }

// change sends a request, unless isDone says that the group does not need it. If the group was busy or the reply
// was lost, it reads the group again before each further try, because standby requests cannot be repeated.
func (g *scalingGroup) change(ctx context.Context, isDone func(*scalingState) (bool, error), send func() error) error {
	const retryLimit = time.Minute
	var sendErr error
	mayHaveWorked := false
	try := func(current *scalingState) (bool, error) {
		if done, err := isDone(current); done || err != nil {
			return done, err
		}
		sendErr = send()
		g.state.Changed()
		// A request is invalid if an earlier one has worked, which the group may not show yet.
		if errors.Is(sendErr, providers.ErrTransient) || mayHaveWorked && codeOf(sendErr) == "ValidationError" {
			mayHaveWorked = true
			return false, nil
		}
		return true, sendErr
	}
	current, err := g.state.Fresh(ctx)
	if err != nil {
		return err
	}
	done, err := try(current)
	if !done && err == nil {
		done, err = g.state.Await(ctx, retryLimit, try)
	}
	if !done && err == nil {
		return sendErr
	}
	return err
}

// ReplacedOnReboot implements providers.RebootAdviser.
func (a *account) ReplacedOnReboot(ctx context.Context, instances []providers.Instance) (map[string]string, error) {
	states := map[string]*scalingState{}
	reasons := map[string]string{}
	for _, in := range instances {
		state, isRead := states[in.ScalingGroup]
		if !isRead {
			var err error
			state, err = a.balancerAPI(in.Region).scalingGroup(in.ScalingGroup).state.Fresh(ctx)
			if err != nil && !errors.Is(err, errNoScalingGroup) {
				return nil, err
			}
			states[in.ScalingGroup] = state
		}
		if state != nil && state.replacesOnReboot(in.ID) {
			reasons[in.ID] = fmt.Sprintf("%s %s replaces an instance that fails its load balancer's health checks; "+
				"--drain prevents that, by putting it in standby", scalingGroupKind, in.ScalingGroup)
		}
	}
	return reasons, nil
}
