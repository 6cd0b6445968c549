package ec2

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/providers"
)

// No call says which target groups hold an instance, so this file lists the groups and asks each one.

// A targetID is what a target group calls an instance: its id, or one of its addresses. Addresses repeat between VPCs.
type targetID struct{ vpc, id string }

func newTargetID(vpc, id string) targetID {
	if address, err := netip.ParseAddr(id); err == nil {
		id = address.String() // an IPv6 address has several spellings
	}
	return targetID{vpc, id}
}

// scanTargetGroups returns the instances' memberships in target groups. scalingGroups holds their Auto Scaling groups.
func (a *account) scanTargetGroups(
	ctx context.Context, instances []providers.Instance, scalingGroups map[string]*scalingState,
) ([]providers.Membership, error) {
	region := instances[0].Region
	api := a.balancerAPI(region)
	groups, err := api.listTargetGroups(ctx, instances)
	if err != nil {
		return nil, err
	}
	owners := map[targetID]string{}
	for _, in := range instances {
		owners[newTargetID(in.Network, in.ID)] = in.ID
	}
	if slices.ContainsFunc(groups, func(g types.TargetGroup) bool { return g.TargetType == types.TargetTypeEnumIp }) {
		if err := a.addAddresses(ctx, instances, owners); err != nil {
			return nil, err
		}
	}
	found := make([][]providers.Membership, len(groups))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(8)
	for i, group := range groups {
		reads.Go(func() error {
			targets, err := api.readTargets(ctx, aws.ToString(group.TargetGroupArn))
			if err != nil && !errors.Is(err, providers.ErrGone) { // it was deleted after the listing
				return fmt.Errorf("%s %s: %w", targetGroupKind, aws.ToString(group.TargetGroupName), err)
			}
			for _, t := range targets {
				if id := owners[newTargetID(aws.ToString(group.VpcId), t.ID)]; id != "" {
					found[i] = append(found[i], targetMembership(group, region, id, t, scalingGroups[id]))
				}
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(found...), nil
}

// listTargetGroups returns the target groups that could hold one of the instances.
func (api *balancerAPI) listTargetGroups(ctx context.Context, instances []providers.Instance) ([]types.TargetGroup, error) {
	var groups []types.TargetGroup
	vpcs := map[string]bool{}
	for _, in := range instances {
		vpcs[in.Network] = true
	}
	err := eachPage(func(marker *string) (page, error) {
		request := &elb.DescribeTargetGroupsInput{Marker: marker, PageSize: aws.Int32(400)}
		out, err := call(ctx, api.elbReads, "elasticloadbalancing:DescribeTargetGroups", api.describeTargetGroups, request)
		if err != nil {
			return page{}, err
		}
		for _, g := range out.TargetGroups {
			holdsNoInstances := g.TargetType == types.TargetTypeEnumLambda || g.TargetType == types.TargetTypeEnumAlb
			if vpcs[aws.ToString(g.VpcId)] && !holdsNoInstances {
				groups = append(groups, g)
			}
		}
		return page{nextToken: out.NextMarker, isList: out.TargetGroups != nil}, nil
	})
	return groups, err
}

// addAddresses adds every private address of every interface of the instances, which a listing does not have.
func (a *account) addAddresses(ctx context.Context, instances []providers.Instance, owners map[targetID]string) error {
	for ids := range slices.Chunk(instanceIDs(instances), maxFilterValues) {
		request := awsec2.DescribeInstancesInput{Filters: []ec2types.Filter{{Name: new("instance-id"), Values: ids}}}
		err := eachPage(func(token *string) (page, error) {
			ctx, cancel := context.WithTimeout(ctx, callLimit)
			defer cancel()
			request.NextToken = token
			out, err := a.api(instances[0].Region).describeInstances(ctx, &request)
			if err != nil {
				return page{}, explain(err, "ec2:DescribeInstances")
			}
			for _, reservation := range out.Reservations {
				for _, in := range reservation.Instances {
					for _, address := range addressesOf(in) {
						owners[newTargetID(aws.ToString(in.VpcId), address)] = aws.ToString(in.InstanceId)
					}
				}
			}
			return page{nextToken: out.NextToken, isList: out.Reservations != nil}, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func instanceIDs(instances []providers.Instance) []string {
	ids := make([]string, len(instances))
	for i, in := range instances {
		ids[i] = in.ID
	}
	return ids
}

func addressesOf(in ec2types.Instance) []string {
	addresses := []string{aws.ToString(in.PrivateIpAddress)}
	for _, nic := range in.NetworkInterfaces {
		for _, ip := range nic.PrivateIpAddresses {
			addresses = append(addresses, aws.ToString(ip.PrivateIpAddress))
		}
		for _, ip := range nic.Ipv6Addresses {
			addresses = append(addresses, aws.ToString(ip.Ipv6Address))
		}
	}
	return addresses
}

// targetMembership describes one target. scaling is the instance's Auto Scaling group, or nil.
func targetMembership(
	group types.TargetGroup, region, instanceID string, t targetState, scaling *scalingState,
) providers.Membership {
	arn := aws.ToString(group.TargetGroupArn)
	checks := aws.ToInt32(group.HealthCheckIntervalSeconds) * aws.ToInt32(group.HealthyThresholdCount)
	details, _ := json.Marshal(targetDetails{Target: t.target, CheckSeconds: checks}) // the type can always be encoded
	m := providers.Membership{
		Group:      providers.Group{ID: arn, Kind: targetGroupKind, Name: aws.ToString(group.TargetGroupName), Location: region},
		InstanceID: instanceID,
		Member:     t.key(),
		Note:       fmt.Sprint("port ", t.Port),
		Health:     t.health(),
		Details:    details,
	}
	if t.ID != instanceID {
		m.Note = t.key()
	}
	// An Auto Scaling group registers an instance only by its id, and on the target group's own port.
	if scaling != nil && t.ID == instanceID && t.Port == aws.ToInt32(group.Port) && scaling.hasTargetGroup(arn) {
		m.Through = scalingGroupKind + " " + scaling.name()
	}
	return m
}

// targetDetails are the Details of a membership in a target group. They are a stored format.
type targetDetails struct {
	Target target `json:"target"`
	// CheckSeconds is how long the group's health checks take to call a target healthy.
	CheckSeconds int32 `json:"check_seconds"`
}

func (d targetDetails) healthLimit() time.Duration {
	return propagationLimit + time.Duration(d.CheckSeconds)*time.Second
}
