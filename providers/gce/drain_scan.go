package gce

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/cloudroster/roster/providers"
)

// Memberships implements providers.Drainer. It leaves out an unmanaged group that none of the project's backend
// services uses. If another project's does, roster can see neither its draining timeout nor its health checks.
func (p *project) Memberships(ctx context.Context, instances []providers.Instance) (map[string][]providers.Membership, error) {
	return withStepLimit(ctx, func(ctx context.Context) (map[string][]providers.Membership, error) {
		groups, err := p.groupsOf(ctx, instances)
		if err != nil {
			return nil, err
		}
		services, err := p.servicesByGroup(ctx)
		if err != nil {
			return nil, err
		}
		found := map[string][]providers.Membership{}
		for _, in := range instances {
			for _, group := range groups[p.instancePath(in)] {
				memberships, err := p.membershipsIn(ctx, in, group, services[group])
				if err != nil {
					return nil, err
				}
				found[in.ID] = append(found[in.ID], memberships...)
			}
		}
		return found, nil
	})
}

func (p *project) instancePath(in providers.Instance) resourcePath {
	return resourcePath("projects/" + p.id + "/zones/" + in.Zone + "/instances/" + in.Name)
}

// errPartialScan is for a listing that says that it has left something out.
var errPartialScan = &providers.Error{Message: "Google could not list everything", Hint: "try again"}

// groupsOf returns the instance groups of each instance in the instances' zones. It makes one listing for each zone.
func (p *project) groupsOf(ctx context.Context, instances []providers.Instance) (map[resourcePath][]resourcePath, error) {
	client, err := compute.NewInstancesRESTClient(ctx, p.session.computeOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	zones := map[string]bool{}
	for _, in := range instances {
		zones[in.Zone] = true
	}
	groups := map[resourcePath][]resourcePath{}
	for zone := range zones {
		it := client.ListReferrers(ctx, &computepb.ListReferrersInstancesRequest{Project: p.id, Zone: zone, Instance: "-"})
		err := eachPage(func(token string) (string, error) {
			const permission = "compute.instances.listReferrers"
			page, err := fetchPage[*computepb.InstanceListReferrers](ctx, permission, it.InternalFetch, &it.Response, token)
			if err == nil && isIncomplete(page.GetWarning()) {
				err = errPartialScan
			}
			for _, reference := range page.GetItems() {
				instance, referrer := pathOf(reference.GetTarget()), pathOf(reference.GetReferrer())
				if referrer.segmentAfter("instanceGroups") != "" {
					groups[instance] = append(groups[instance], referrer)
				}
			}
			return page.GetNextPageToken(), err
		})
		if err != nil {
			return nil, fmt.Errorf("zone %s: %w", zone, err)
		}
	}
	return groups, nil
}

// servicesByGroup returns the project's backend services, by each instance group that they send traffic to.
func (p *project) servicesByGroup(ctx context.Context) (map[resourcePath][]*computepb.BackendService, error) {
	client, err := compute.NewBackendServicesRESTClient(ctx, p.session.computeOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	services := map[resourcePath][]*computepb.BackendService{}
	it := client.AggregatedList(ctx, &computepb.AggregatedListBackendServicesRequest{Project: p.id})
	err = eachPage(func(token string) (string, error) {
		const permission = "compute.backendServices.list"
		page, err := fetchPage[*computepb.BackendServiceAggregatedList](ctx, permission, it.InternalFetch, &it.Response, token)
		if err != nil {
			return "", err
		}
		isPartial := len(page.GetUnreachables()) > 0 || isIncomplete(page.GetWarning())
		for _, scope := range page.GetItems() {
			isPartial = isPartial || isIncomplete(scope.GetWarning())
			for _, service := range scope.GetBackendServices() {
				for _, backend := range service.GetBackends() {
					group := pathOf(backend.GetGroup())
					services[group] = append(services[group], service)
				}
			}
		}
		if isPartial {
			return "", errPartialScan
		}
		return page.GetNextPageToken(), nil
	})
	return services, err
}

// membershipsIn returns an instance's membership in a group, and in each backend service by way of that group.
func (p *project) membershipsIn(
	ctx context.Context, in providers.Instance, group resourcePath, services []*computepb.BackendService,
) ([]providers.Membership, error) {
	newMembership := func(id resourcePath, kind string, d details) providers.Membership {
		encoded, _ := json.Marshal(d) // the type can always be encoded
		return providers.Membership{
			Group:      providers.Group{ID: string(id), Kind: kind, Name: id.name(), Location: id.segmentAfter("zones")},
			InstanceID: in.ID,
			Member:     string(p.instancePath(in)),
			Details:    encoded,
		}
	}
	// A managed group has the name of its manager, and only a managed group can be regional.
	if group.name() == in.ScalingGroup || group.segmentAfter("zones") == "" {
		return []providers.Membership{newMembership(group, managedKind, details{})}, nil
	}
	if len(services) == 0 {
		return nil, nil
	}
	var direct details
	var backends []providers.Membership
	for _, service := range services {
		direct.DrainSeconds = max(direct.DrainSeconds, service.GetConnectionDraining().GetDrainingTimeoutSec())
		d := details{Backends: servingBackends(service)}
		m := newMembership(pathOf(service.GetSelfLink()), backendKind, d)
		m.Through = unmanagedKind + " " + group.name()
		members, err := p.members(m, d).Recent(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.Group, err)
		}
		m.Health = cmp.Or(members[m.Member], providers.Unhealthy)
		backends = append(backends, m)
	}
	slices.SortFunc(backends, func(a, b providers.Membership) int { return cmp.Compare(a.Group.ID, b.Group.ID) })
	return slices.Insert(backends, 0, newMembership(group, unmanagedKind, direct)), nil
}

// servingBackends returns a service's groups, apart from any whose capacity has been set to zero.
func servingBackends(service *computepb.BackendService) (groups []resourcePath) {
	for _, backend := range service.GetBackends() {
		if backend.CapacityScaler == nil || backend.GetCapacityScaler() > 0 {
			groups = append(groups, pathOf(backend.GetGroup()))
		}
	}
	return groups
}
