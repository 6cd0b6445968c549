package gce

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/providers"
)

const (
	listPermission     = "compute.instances.list"
	pageSize           = 500
	maxConcurrentZones = 64
	// The pages of the aggregated list must be fetched one after another. If a project has more than
	// maxAggregatedPages, it is faster to list all its zones concurrently, with one request for each zone.
	maxAggregatedPages = 2
)

// List implements providers.Provider.
func (p *project) List(ctx context.Context, q providers.Query) ([]providers.Instance, error) {
	filter := serverFilterFor(q)
	l, err := p.listFiltered(ctx, filter)
	if filter.mayHaveCaused(err) {
		l, err = p.list(ctx, nil, nil)
	}
	switch {
	case err == nil:
		return l.result()
	case p.hasComputeDisabled(err):
		return nil, nil
	case errors.Is(err, providers.ErrDenied):
		return nil, fmt.Errorf("%w, or leave the project out with exclude_accounts", err)
	}
	return nil, err
}

// hasComputeDisabled reports whether err says that the Compute API is disabled in p, so that p has no instances.
// That is normal for a project that was discovered in an organization, but is an error for one named in the config.
//
// The same error can be about the caller's quota project. It must not be ignored then, or every project would
// appear to be empty.
func (p *project) hasComputeDisabled(err error) bool {
	disabled, ok := errors.AsType[apiDisabledError](err)
	if !ok || disabled.service != "compute.googleapis.com" {
		return false
	}
	member := p.membership.Load()
	if member == nil || member.inConfig {
		return false
	}
	return disabled.project == p.id || disabled.project == member.number
}

// A listing collects the instances of a project that match one filter expression.
//
// It fetches pages itself, through InternalFetch. The iterator's Next method skips a page that has no zones,
// and such a page may hold the only notice that a zone was unreachable.
type listing struct {
	project   *project
	filter    *string
	instances []providers.Instance
	// unreachable are the zones that the API left out. The API still replies with HTTP 200 in that case.
	unreachable []string
}

// listFiltered makes one listing for each of the filter's expressions, and merges the results.
func (p *project) listFiltered(ctx context.Context, filter serverFilter) (*listing, error) {
	if len(filter.expressions) == 0 {
		return p.list(ctx, nil, filter.zones)
	}
	listings := make([]*listing, len(filter.expressions))
	group, ctx := errgroup.WithContext(ctx)
	for i, expression := range filter.expressions {
		group.Go(func() (err error) {
			listings[i], err = p.list(ctx, &expression, filter.zones)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	type instanceKey struct{ zone, id string }
	seen := map[instanceKey]bool{}
	merged := &listing{project: p}
	for _, l := range listings {
		merged.unreachable = append(merged.unreachable, l.unreachable...)
		for _, in := range l.instances {
			if key := (instanceKey{in.Zone, in.ID}); !seen[key] {
				seen[key] = true
				merged.instances = append(merged.instances, in)
			}
		}
	}
	return merged, nil
}

// list makes one listing. If zones is not empty, it lists only those of the zones that the config allows.
func (p *project) list(ctx context.Context, filter *string, zones []string) (*listing, error) {
	l := &listing{project: p, filter: filter}
	allowed := p.session.settings.Zones
	switch {
	case len(zones) > 0:
		notAllowed := func(zone string) bool { return len(allowed) > 0 && !slices.Contains(allowed, zone) }
		return l, l.listZones(ctx, slices.DeleteFunc(slices.Clone(zones), notAllowed))
	case len(allowed) > 0:
		return l, l.listZones(ctx, allowed)
	}
	return l, l.listAggregated(ctx)
}

func (p *project) excludesZone(zone string) bool {
	return p.session.settings.ExcludeRegions.Match(regionOf(zone))
}

// result returns the instances outside the excluded regions.
// If a zone outside those regions was unreachable, it returns the instances in a [providers.PartialError].
func (l *listing) result() ([]providers.Instance, error) {
	isExcluded := func(in providers.Instance) bool { return l.project.excludesZone(in.Zone) }
	instances := slices.DeleteFunc(l.instances, isExcluded)
	byRegion := map[string][]string{}
	for _, zone := range slices.Compact(slices.Sorted(slices.Values(l.unreachable))) {
		if !l.project.excludesZone(zone) {
			byRegion[regionOf(zone)] = append(byRegion[regionOf(zone)], zone)
		}
	}
	if len(byRegion) == 0 {
		return instances, nil
	}
	partial := &providers.PartialError{Instances: instances, Regions: map[string]error{}}
	for region, zones := range byRegion {
		partial.Regions[region] = &providers.Error{
			Message: "zone " + strings.Join(zones, ", ") + " is unreachable",
			Hint:    "try again, or leave it out with zones or exclude_regions",
		}
	}
	// If the API did not say which zone it left out, no region can be trusted to be complete.
	if err := partial.Regions[""]; err != nil {
		return nil, err
	}
	return nil, partial
}

// listAggregated uses the aggregated list, which covers every zone. For a large project it switches to listAllZones.
func (l *listing) listAggregated(ctx context.Context) error {
	client, err := compute.NewInstancesRESTClient(ctx, l.project.session.computeOptions(ctx)...)
	if err != nil {
		return err
	}
	it := client.AggregatedList(ctx, &computepb.AggregatedListInstancesRequest{Project: l.project.id, Filter: l.filter})
	var seenZones []string
	pages := 0
	return eachPage(func(token string) (string, error) {
		if pages == maxAggregatedPages {
			// Listing by zone needs another permission, and a policy may deny some zones.
			// In those cases, continue with the aggregated list.
			err := l.listAllZones(ctx, seenZones)
			if !errors.Is(err, providers.ErrDenied) && !errors.Is(err, errNotFound) {
				return "", err
			}
		}
		pages++
		page, err := fetchPage[*computepb.InstanceAggregatedList](ctx, listPermission, it.InternalFetch, &it.Response, token)
		if err != nil {
			return "", err
		}
		for scope := range page.GetItems() {
			if zone, ok := strings.CutPrefix(scope, "zones/"); ok {
				seenZones = append(seenZones, zone)
			}
		}
		return page.GetNextPageToken(), l.addPage(page)
	})
}

func (l *listing) addPage(page *computepb.InstanceAggregatedList) error {
	var unreachable []string
	for _, scope := range page.GetUnreachables() {
		unreachable = append(unreachable, path.Base(scope))
	}
	overQuota := isOverQuota(page.GetWarning())
	for scope, list := range page.GetItems() {
		if isIncomplete(list.GetWarning()) {
			unreachable = append(unreachable, path.Base(scope))
		}
		overQuota = overQuota || isOverQuota(list.GetWarning())
		l.instances = l.project.appendInstances(l.instances, list.GetInstances())
	}
	if overQuota {
		return errFilterQuota
	}
	if len(unreachable) == 0 && isIncomplete(page.GetWarning()) {
		unreachable = []string{"unknown"}
	}
	l.unreachable = append(l.unreachable, unreachable...)
	return nil
}

// listAllZones lists every zone of the project concurrently. zones holds any zones that are already known.
func (l *listing) listAllZones(ctx context.Context, zones []string) error {
	client, err := compute.NewZonesRESTClient(ctx, l.project.session.computeOptions(ctx)...)
	if err != nil {
		return err
	}
	it := client.List(ctx, &computepb.ListZonesRequest{Project: l.project.id})
	err = eachPage(func(token string) (string, error) {
		page, err := fetchPage[*computepb.ZoneList](ctx, "compute.zones.list", it.InternalFetch, &it.Response, token)
		if err == nil && (len(page.GetItems()) == 0 || isIncomplete(page.GetWarning())) {
			err = errNotFound // the list of zones is unreliable, so the caller must use the aggregated list
		}
		for _, zone := range page.GetItems() {
			zones = append(zones, zone.GetName())
		}
		return page.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return l.listZones(ctx, zones)
}

// listZones lists the zones concurrently. If it succeeds, its results replace everything that l has collected.
func (l *listing) listZones(ctx context.Context, zones []string) error {
	zones = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(zones))), l.project.excludesZone)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentZones)
	client, err := compute.NewInstancesRESTClient(ctx, l.project.session.computeOptions(ctx)...)
	if err != nil {
		return err
	}
	lists := make([][]providers.Instance, len(zones))
	unreachable := make([][]string, len(zones))
	for i, zone := range zones {
		group.Go(func() error {
			it := client.List(ctx, &computepb.ListInstancesRequest{Project: l.project.id, Zone: zone, Filter: l.filter})
			return eachPage(func(token string) (string, error) {
				page, err := fetchPage[*computepb.InstanceList](ctx, listPermission, it.InternalFetch, &it.Response, token)
				switch {
				case errors.Is(err, errServer): // the list of one zone has no other way to say that the zone is down
					unreachable[i] = []string{zone}
					return "", nil
				case err != nil:
					return "", fmt.Errorf("zone %s: %w", zone, err)
				case isOverQuota(page.GetWarning()):
					return "", errFilterQuota
				case isIncomplete(page.GetWarning()):
					unreachable[i] = []string{zone}
				}
				lists[i] = l.project.appendInstances(lists[i], page.GetItems())
				return page.GetNextPageToken(), nil
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	l.instances = slices.Concat(lists...)
	l.unreachable = slices.Concat(unreachable...)
	return nil
}

func isIncomplete(w *computepb.Warning) bool {
	return w.GetCode() == "UNREACHABLE" || w.GetCode() == "PARTIAL_SUCCESS"
}

func isOverQuota(w *computepb.Warning) bool { return w.GetCode() == "LIST_OVERHEAD_QUOTA_EXCEED" }
