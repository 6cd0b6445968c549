package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/google/uuid"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/providers"
)

// This file has the requests about an unmanaged instance group.

const (
	updatePermission = "compute.instanceGroups.update"
	usePermission    = "compute.instances.use"
)

func (p *project) readMembers(ctx context.Context, group resourcePath) (memberHealth, error) {
	client, err := compute.NewInstanceGroupsRESTClient(ctx, p.session.computeOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	it := client.ListInstances(ctx, &computepb.ListInstancesInstanceGroupsRequest{
		Project:       p.id,
		Zone:          group.segmentAfter("zones"),
		InstanceGroup: group.name(),
		InstanceGroupsListInstancesRequestResource: &computepb.InstanceGroupsListInstancesRequest{InstanceState: new("ALL")},
	})
	members := memberHealth{}
	err = eachPage(func(token string) (string, error) {
		const permission = "compute.instanceGroups.list"
		page, err := fetchPage[*computepb.InstanceGroupsListInstances](ctx, permission, it.InternalFetch, &it.Response, token)
		if err == nil && isIncomplete(page.GetWarning()) {
			err = errPartialScan
		}
		for _, item := range page.GetItems() {
			members[string(pathOf(item.GetInstance()))] = providers.Unchecked
		}
		return page.GetNextPageToken(), err
	})
	return members, err
}

// readHealth returns what a backend service says of the members of some of its groups.
func (p *project) readHealth(ctx context.Context, service resourcePath, groups []resourcePath) (memberHealth, error) {
	members := memberHealth{}
	missing := 0
	for _, group := range groups {
		reply, err := p.getHealth(ctx, service, group)
		if errors.Is(err, errNotFound) && missing < len(groups)-1 {
			missing++ // the service itself is gone only if it knows none of its groups
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, status := range reply.GetHealthStatus() {
			health := providers.Health(strings.ToLower(cmp.Or(status.GetHealthState(), "UNHEALTHY")))
			// An instance is listed once for each port or forwarding rule, and is healthy only if all of them say so.
			instance := string(pathOf(status.GetInstance()))
			if earlier, isListed := members[instance]; !isListed || earlier == providers.Healthy {
				members[instance] = health
			}
		}
	}
	return members, nil
}

func (p *project) getHealth(ctx context.Context, service, backend resourcePath) (*computepb.BackendServiceGroupHealth, error) {
	group := &computepb.ResourceGroupReference{Group: new(backend.url())}
	options := p.session.computeOptions(ctx)
	if region := service.segmentAfter("regions"); region != "" {
		client, err := compute.NewRegionBackendServicesRESTClient(ctx, options...)
		if err != nil {
			return nil, err
		}
		return callAPI(ctx, "compute.regionBackendServices.get", func() (*computepb.BackendServiceGroupHealth, error) {
			return client.GetHealth(ctx, &computepb.GetHealthRegionBackendServiceRequest{
				Project:                        p.id,
				Region:                         region,
				BackendService:                 service.name(),
				ResourceGroupReferenceResource: group,
			})
		})
	}
	client, err := compute.NewBackendServicesRESTClient(ctx, options...)
	if err != nil {
		return nil, err
	}
	return callAPI(ctx, "compute.backendServices.get", func() (*computepb.BackendServiceGroupHealth, error) {
		return client.GetHealth(ctx, &computepb.GetHealthBackendServiceRequest{
			Project:                        p.id,
			BackendService:                 service.name(),
			ResourceGroupReferenceResource: group,
		})
	})
}

// setMember adds an instance to a group or removes it, unless that is already done, and waits for the operation.
func (p *project) setMember(ctx context.Context, m providers.Membership, d details, isWanted bool) error {
	watched := p.members(m, d)
	members, err := watched.Fresh(ctx)
	if _, isMember := members[m.Member]; err != nil || isMember == isWanted {
		return err
	}
	defer watched.Changed()
	_, err = withStepLimit(ctx, func(ctx context.Context) (struct{}, error) {
		operation, err := p.requestChange(ctx, resourcePath(m.Group.ID), resourcePath(m.Member), isWanted)
		if err == nil {
			err = p.awaitOperation(ctx, m.Group.Location, operation.Proto())
		}
		return struct{}{}, err
	})
	if errors.Is(err, errNoChange) {
		return nil
	}
	return err
}

func (p *project) requestChange(ctx context.Context, group, instance resourcePath, isAdded bool) (*compute.Operation, error) {
	client, err := compute.NewInstanceGroupsRESTClient(ctx, p.session.computeOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	requestID := uuid.NewString() // it makes a retry harmless
	instances := []*computepb.InstanceReference{{Instance: new(instance.url())}}
	if isAdded {
		return callAPI(ctx, updatePermission+" and "+usePermission, func() (*compute.Operation, error) {
			return client.AddInstances(ctx, &computepb.AddInstancesInstanceGroupRequest{
				Project:       p.id,
				Zone:          group.segmentAfter("zones"),
				InstanceGroup: group.name(),
				RequestId:     &requestID,
				InstanceGroupsAddInstancesRequestResource: &computepb.InstanceGroupsAddInstancesRequest{Instances: instances},
			})
		})
	}
	return callAPI(ctx, updatePermission, func() (*compute.Operation, error) {
		return client.RemoveInstances(ctx, &computepb.RemoveInstancesInstanceGroupRequest{
			Project:       p.id,
			Zone:          group.segmentAfter("zones"),
			InstanceGroup: group.name(),
			RequestId:     &requestID,
			InstanceGroupsRemoveInstancesRequestResource: &computepb.InstanceGroupsRemoveInstancesRequest{Instances: instances},
		})
	})
}

// awaitOperation waits until an operation is done, and returns its error. A wait may return before that.
func (p *project) awaitOperation(ctx context.Context, zone string, operation *computepb.Operation) (err error) {
	backoff := retry.NewBackoff(100*time.Millisecond, 2*time.Second)
	for operation.GetStatus() != computepb.Operation_DONE {
		if !backoff.Wait(ctx) {
			return ctx.Err()
		}
		if operation, err = p.waitOnce(ctx, zone, operation.GetName()); err != nil {
			return err
		}
	}
	for _, failure := range operation.GetError().GetErrors() {
		if code := failure.GetCode(); code != "MEMBER_ALREADY_EXISTS" && code != "MEMBER_NOT_FOUND" {
			return fmt.Errorf("the operation failed with %s: %s", code, failure.GetMessage())
		}
	}
	return nil
}

func (p *project) waitOnce(ctx context.Context, zone, operation string) (*computepb.Operation, error) {
	client, err := compute.NewZoneOperationsRESTClient(ctx, p.session.computeOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	return callAPI(ctx, "compute.zoneOperations.get", func() (*computepb.Operation, error) {
		return client.Wait(ctx, &computepb.WaitZoneOperationRequest{Project: p.id, Zone: zone, Operation: operation})
	})
}

// CheckDrain implements providers.DrainChecker.
func (p *project) CheckDrain(ctx context.Context, m providers.Membership) []error {
	if m.Group.Kind == managedKind {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, stepLimit)
	defer cancel()
	group := resourcePath(m.Group.ID)
	_, readErr := p.readMembers(ctx, group)
	_, waitErr := p.waitOnce(ctx, m.Group.Location, "roster-permission-check")
	results := []error{readErr, p.testUpdate(ctx, group), p.testUse(ctx, resourcePath(m.Member))}
	if !errors.Is(waitErr, errNotFound) {
		results = append(results, waitErr)
	}
	return slices.DeleteFunc(results, func(err error) bool { return err == nil })
}

func (p *project) testUpdate(ctx context.Context, group resourcePath) error {
	client, err := compute.NewInstanceGroupsRESTClient(ctx, p.session.computeOptions(ctx)...)
	if err != nil {
		return err
	}
	return testPermission(ctx, updatePermission, "compute.instanceGroups.list",
		func(wanted *computepb.TestPermissionsRequest) (*computepb.TestPermissionsResponse, error) {
			return client.TestIamPermissions(ctx, &computepb.TestIamPermissionsInstanceGroupRequest{
				Project:                        p.id,
				Zone:                           group.segmentAfter("zones"),
				Resource:                       group.name(),
				TestPermissionsRequestResource: wanted,
			})
		})
}

func (p *project) testUse(ctx context.Context, instance resourcePath) error {
	client, err := compute.NewInstancesRESTClient(ctx, p.session.computeOptions(ctx)...)
	if err != nil {
		return err
	}
	return testPermission(ctx, usePermission, listPermission,
		func(wanted *computepb.TestPermissionsRequest) (*computepb.TestPermissionsResponse, error) {
			return client.TestIamPermissions(ctx, &computepb.TestIamPermissionsInstanceRequest{
				Project:                        p.id,
				Zone:                           instance.segmentAfter("zones"),
				Resource:                       instance.name(),
				TestPermissionsRequestResource: wanted,
			})
		})
}

// testPermission asks whether the caller has a permission. toAsk is the permission that the question itself needs.
func testPermission(
	ctx context.Context, permission, toAsk string,
	ask func(*computepb.TestPermissionsRequest) (*computepb.TestPermissionsResponse, error),
) error {
	reply, err := callAPI(ctx, toAsk, func() (*computepb.TestPermissionsResponse, error) {
		return ask(&computepb.TestPermissionsRequest{Permissions: []string{permission}})
	})
	if err != nil || slices.Contains(reply.GetPermissions(), permission) {
		return err
	}
	return &providers.Error{Message: "a permission is missing", Hint: "grant " + permission, Kind: providers.ErrDenied}
}
