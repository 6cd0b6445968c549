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
	pageSize    = 500
	zonesAtOnce = 64
	// Pages of the aggregated list come one after another. A project with more
	// than this many is quicker to list zone by zone, at a request for each zone.
	aggregatedPages = 2
)

// List implements providers.Provider.
func (p *project) List(ctx context.Context, q providers.Query) ([]providers.Instance, error) {
	narrow := narrowingFor(q)
	l, err := p.listEach(ctx, narrow)
	if narrow.causes(err) {
		l, err = p.list(ctx, nil, nil)
	}
	switch {
	case err == nil:
		return l.result()
	case p.hasComputeOff(err):
		return nil, nil
	case errors.Is(err, providers.ErrDenied):
		return nil, fmt.Errorf("%w, or leave the project out with exclude_accounts", err)
	}
	return nil, err
}

// hasComputeOff reports whether err shows that a project which was only found in an organization can have no instances.
// The same error may be about the caller's quota project, and must not then empty the whole fleet.
func (p *project) hasComputeOff(err error) bool {
	off, ok := errors.AsType[apiOff](err)
	listed := p.listed.Load()
	return ok && listed != nil && !listed.named && off.service == "compute.googleapis.com" && (off.project == p.id || off.project == listed.number)
}

// A listing is one pass over a project.
//
// It fetches pages itself, through InternalFetch. The iterator's Next skips a
// page that has no zones, and with it the only notice that a zone was unreachable.
type listing struct {
	*project
	filter    *string
	instances []providers.Instance
	// unreachable are the zones that the API left out. It still answers 200 then.
	unreachable []string
}

// listEach makes a pass for each of a narrowing's filters, and joins them.
func (p *project) listEach(ctx context.Context, n narrowing) (*listing, error) {
	if len(n.filters) == 0 {
		return p.list(ctx, nil, n.zones)
	}
	passes := make([]*listing, len(n.filters))
	group, ctx := errgroup.WithContext(ctx)
	for i := range passes {
		group.Go(func() (err error) {
			passes[i], err = p.list(ctx, &n.filters[i], n.zones)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	all := &listing{project: p}
	seen := map[[2]string]bool{}
	for _, pass := range passes {
		all.unreachable = append(all.unreachable, pass.unreachable...)
		for _, in := range pass.instances {
			if key := [2]string{in.Zone, in.ID}; !seen[key] {
				seen[key] = true
				all.instances = append(all.instances, in)
			}
		}
	}
	return all, nil
}

// list makes one pass. Zones, if any, narrow those that the options allow.
func (p *project) list(ctx context.Context, filter *string, zones []string) (*listing, error) {
	l := &listing{project: p, filter: filter}
	allowed := p.options.Zones
	switch {
	case len(zones) > 0:
		return l, l.byZone(ctx, slices.DeleteFunc(slices.Clone(zones), func(zone string) bool { return len(allowed) > 0 && !slices.Contains(allowed, zone) }))
	case len(allowed) > 0:
		return l, l.byZone(ctx, allowed)
	}
	return l, l.aggregated(ctx)
}

func (l *listing) excludes(zone string) bool { return l.options.ExcludeRegions.Match(regionOf(zone)) }

func (l *listing) result() ([]providers.Instance, error) {
	instances := slices.DeleteFunc(l.instances, func(in providers.Instance) bool { return l.excludes(in.Zone) })
	byRegion := map[string][]string{}
	for _, zone := range slices.Compact(slices.Sorted(slices.Values(l.unreachable))) {
		if !l.excludes(zone) {
			byRegion[regionOf(zone)] = append(byRegion[regionOf(zone)], zone)
		}
	}
	if len(byRegion) == 0 {
		return instances, nil
	}
	partial := &providers.PartialError{Instances: instances, Regions: map[string]error{}}
	for region, zones := range byRegion {
		partial.Regions[region] = &providers.Error{
			Message: "zone " + strings.Join(zones, ", ") + " is unreachable", Hint: "try again, or leave it out with zones or exclude_regions",
		}
	}
	// If the API did not say which zone it left out, no region can be trusted to be complete.
	if err := partial.Regions[""]; err != nil {
		return nil, err
	}
	return nil, partial
}

func (l *listing) aggregated(ctx context.Context) error {
	client, err := compute.NewInstancesRESTClient(ctx, l.computeOptions(ctx)...)
	if err != nil {
		return err
	}
	it := client.AggregatedList(ctx, &computepb.AggregatedListInstancesRequest{Project: l.id, Filter: l.filter})
	var seen []string
	pages := 0
	return eachPage(func(token string) (string, error) {
		if pages == aggregatedPages {
			// Listing by zone needs another permission, and a policy may bar some zones.
			// If it fails, go on with the aggregated list.
			if err := l.everyZone(ctx, seen); !errors.Is(err, providers.ErrDenied) && !errors.Is(err, errNotFound) {
				return "", err
			}
		}
		pages++
		page, err := fetch[*computepb.InstanceAggregatedList](ctx, "compute.instances.list", it.InternalFetch, &it.Response, token)
		if err != nil {
			return "", err
		}
		for scope := range page.GetItems() {
			if zone, ok := strings.CutPrefix(scope, "zones/"); ok {
				seen = append(seen, zone)
			}
		}
		return page.GetNextPageToken(), l.addPage(page)
	})
}

func (l *listing) addPage(page *computepb.InstanceAggregatedList) error {
	var missing []string
	for _, scope := range page.GetUnreachables() {
		missing = append(missing, path.Base(scope))
	}
	overQuota := isOverQuota(page.GetWarning())
	for scope, list := range page.GetItems() {
		if incomplete(list.GetWarning()) {
			missing = append(missing, path.Base(scope))
		}
		overQuota = overQuota || isOverQuota(list.GetWarning())
		l.instances = l.appendInstances(l.instances, list.GetInstances())
	}
	if overQuota {
		return errFilterQuota
	}
	if len(missing) == 0 && incomplete(page.GetWarning()) {
		missing = []string{"unknown"}
	}
	l.unreachable = append(l.unreachable, missing...)
	return nil
}

// everyZone lists the project's zones, and any others already seen, at once.
func (l *listing) everyZone(ctx context.Context, zones []string) error {
	client, err := compute.NewZonesRESTClient(ctx, l.computeOptions(ctx)...)
	if err != nil {
		return err
	}
	it := client.List(ctx, &computepb.ListZonesRequest{Project: l.id})
	err = eachPage(func(token string) (string, error) {
		page, err := fetch[*computepb.ZoneList](ctx, "compute.zones.list", it.InternalFetch, &it.Response, token)
		if err == nil && (len(page.GetItems()) == 0 || incomplete(page.GetWarning())) {
			err = errNotFound // not a list of zones to rely on
		}
		for _, zone := range page.GetItems() {
			zones = append(zones, zone.GetName())
		}
		return page.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return l.byZone(ctx, zones)
}

// byZone replaces all that the listing has found, unless it fails.
func (l *listing) byZone(ctx context.Context, zones []string) error {
	zones = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(zones))), l.excludes)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(zonesAtOnce)
	client, err := compute.NewInstancesRESTClient(ctx, l.computeOptions(ctx)...)
	if err != nil {
		return err
	}
	lists := make([][]providers.Instance, len(zones))
	missing := make([][]string, len(zones))
	for i, zone := range zones {
		group.Go(func() error {
			it := client.List(ctx, &computepb.ListInstancesRequest{Project: l.id, Zone: zone, Filter: l.filter})
			return eachPage(func(token string) (string, error) {
				page, err := fetch[*computepb.InstanceList](ctx, "compute.instances.list", it.InternalFetch, &it.Response, token)
				switch {
				case err != nil:
					return "", fmt.Errorf("zone %s: %w", zone, err)
				case isOverQuota(page.GetWarning()):
					return "", errFilterQuota
				case incomplete(page.GetWarning()):
					missing[i] = []string{zone}
				}
				lists[i] = l.appendInstances(lists[i], page.GetItems())
				return page.GetNextPageToken(), nil
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	l.instances = slices.Concat(lists...)
	l.unreachable = slices.Concat(missing...)
	return nil
}

func incomplete(w *computepb.Warning) bool {
	return w.GetCode() == "UNREACHABLE" || w.GetCode() == "PARTIAL_SUCCESS"
}

func isOverQuota(w *computepb.Warning) bool { return w.GetCode() == "LIST_OVERHEAD_QUOTA_EXCEED" }
