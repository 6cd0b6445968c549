package ec2

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"golang.org/x/time/rate"

	"github.com/cloudroster/roster/internal/base/lazy"
	"github.com/cloudroster/roster/providers"
)

type (
	elbOperation[Input, Output any]     = operation[Input, Output, elb.Options]
	scalingOperation[Input, Output any] = operation[Input, Output, autoscaling.Options]
)

// A balancerAPI holds the operations of Elastic Load Balancing and Auto Scaling in one region of an account.
// Like ec2API, it holds method values to keep the clients' other methods out of the binary.
type balancerAPI struct {
	describeTargetGroups elbOperation[elb.DescribeTargetGroupsInput, elb.DescribeTargetGroupsOutput]
	describeTargetHealth elbOperation[elb.DescribeTargetHealthInput, elb.DescribeTargetHealthOutput]
	registerTargets      elbOperation[elb.RegisterTargetsInput, elb.RegisterTargetsOutput]
	deregisterTargets    elbOperation[elb.DeregisterTargetsInput, elb.DeregisterTargetsOutput]

	describeScalingInstances scalingOperation[
		autoscaling.DescribeAutoScalingInstancesInput, autoscaling.DescribeAutoScalingInstancesOutput]
	describeScalingGroups scalingOperation[
		autoscaling.DescribeAutoScalingGroupsInput, autoscaling.DescribeAutoScalingGroupsOutput]
	describeRefreshes scalingOperation[
		autoscaling.DescribeInstanceRefreshesInput, autoscaling.DescribeInstanceRefreshesOutput]
	updateScalingGroup scalingOperation[
		autoscaling.UpdateAutoScalingGroupInput, autoscaling.UpdateAutoScalingGroupOutput]
	enterStandby     scalingOperation[autoscaling.EnterStandbyInput, autoscaling.EnterStandbyOutput]
	exitStandby      scalingOperation[autoscaling.ExitStandbyInput, autoscaling.ExitStandbyOutput]
	suspendProcesses scalingOperation[autoscaling.SuspendProcessesInput, autoscaling.SuspendProcessesOutput]
	resumeProcesses  scalingOperation[autoscaling.ResumeProcessesInput, autoscaling.ResumeProcessesOutput]

	// These keep roster below the account's quotas, and leave some for its other users. Elastic Load Balancing allows
	// ten reads a second after a burst of 40, and four changes after a burst of 20. Auto Scaling publishes no figures.
	elbReads, elbChanges, scalingCalls *rate.Limiter

	targetGroups  lazy.Map[*targetGroup]  // by ARN
	scalingGroups lazy.Map[*scalingGroup] // by name
}

func (a *account) balancerAPI(region string) *balancerAPI {
	return a.balancerAPIs.Get(region, func() *balancerAPI { return a.newBalancerAPI(region) })
}

func (a *account) newBalancerAPI(region string) *balancerAPI {
	cfg := a.cfg
	cfg.Region = region
	cfg.Retryer = func() aws.Retryer { return noThrottleRetryer{newRetryer()} }
	balancing := elb.NewFromConfig(cfg)
	scaling := autoscaling.NewFromConfig(cfg)
	return &balancerAPI{
		describeTargetGroups:     balancing.DescribeTargetGroups,
		describeTargetHealth:     balancing.DescribeTargetHealth,
		registerTargets:          balancing.RegisterTargets,
		deregisterTargets:        balancing.DeregisterTargets,
		describeScalingInstances: scaling.DescribeAutoScalingInstances,
		describeScalingGroups:    scaling.DescribeAutoScalingGroups,
		describeRefreshes:        scaling.DescribeInstanceRefreshes,
		updateScalingGroup:       scaling.UpdateAutoScalingGroup,
		enterStandby:             scaling.EnterStandby,
		exitStandby:              scaling.ExitStandby,
		suspendProcesses:         scaling.SuspendProcesses,
		resumeProcesses:          scaling.ResumeProcesses,
		elbReads:                 rate.NewLimiter(8, 30),
		elbChanges:               rate.NewLimiter(3, 15),
		scalingCalls:             rate.NewLimiter(5, 20),
	}
}

// callLimit bounds one call, with all its retries.
const callLimit = 3 * time.Minute

// A callError is a failed call. It keeps the AWS error code, which is "" if the service did not answer.
type callError struct {
	code string
	error
}

func (e callError) Unwrap() error { return e.error }

// transientCodes are those of a service that is busy or has failed, or of no answer.
var transientCodes = []string{"", "ResourceContention", "ScalingActivityInProgress", "InternalFailure", "ServiceUnavailable"}

func (e callError) Is(kind error) bool {
	return kind == providers.ErrTransient && slices.Contains(transientCodes, e.code) ||
		kind == providers.ErrGone && e.code == "TargetGroupNotFound"
}

// codeOf returns the AWS error code of an error from call.
func codeOf(err error) string {
	failed, _ := errors.AsType[callError](err)
	return failed.code
}

// call makes a request at the pace of a limiter, and repeats it while it is throttled. action is its IAM action.
func call[Input, Output, Options any](
	ctx context.Context, limiter *rate.Limiter, action string,
	op operation[Input, Output, Options], input *Input, options ...func(*Options),
) (*Output, error) {
	if err := limiter.Wait(ctx); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	output, err := retryThrottled(limited, func() (*Output, error) { return op(limited, input, options...) })
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		message := fmt.Sprintf("%s got no answer within %s", action, callLimit)
		return nil, callError{error: &providers.Error{Message: message, Hint: "check the network"}}
	}
	return nil, callError{code: errorCode(err), error: explain(err, action)}
}
