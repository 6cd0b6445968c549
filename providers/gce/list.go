package gce

import (
	"context"
	"errors"
	"fmt"
	"maps"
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
	maxFilterLength = 2000
)

// List implements providers.Provider.
//
// It fetches pages itself, through InternalFetch. The iterator's Next skips a
// page that has no zones, and with it the only notice that a zone was unreachable.
func (p *project) List(ctx context.Context, q providers.Query) ([]providers.Instance, error) {
	filter := nameFilter(q.Names)
	if len(p.zones) > 0 {
		return p.listZones(ctx, p.zones, filter)
	}
	client, err := compute.NewInstancesRESTClient(ctx, p.computeOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	it := client.AggregatedList(ctx, &computepb.AggregatedListInstancesRequest{Project: p.id, Filter: filter})
	var instances []providers.Instance
	zones := map[string]bool{}
	for pages, token := 1, ""; ; pages++ {
		page, err := fetch[*computepb.InstanceAggregatedList](ctx, "compute.instances.list", it.InternalFetch, &it.Response, token)
		if err == nil {
			err = missingZones(page)
		}
		if err != nil {
			return nil, err
		}
		for scope, list := range page.GetItems() {
			if zone, ok := strings.CutPrefix(scope, "zones/"); ok {
				zones[zone] = true
			}
			instances = p.appendInstances(instances, list.GetInstances())
		}
		token = page.GetNextPageToken()
		if token == "" {
			return instances, nil
		}
		if pages == aggregatedPages {
			all, err := p.listEveryZone(ctx, zones, filter)
			// Listing by zone needs another permission, and a policy may bar some zones. If it fails, go on with the aggregated list.
			if !errors.Is(err, providers.ErrDenied) && !errors.Is(err, errNotFound) {
				return all, err
			}
		}
	}
}

// fetch gets one whole page from an iterator's InternalFetch and Response.
func fetch[Page interface{ GetNextPageToken() string }, Item any](ctx context.Context, permission string,
	internalFetch func(int, string) ([]Item, string, error), response *any, token string,
) (Page, error) {
	return call(ctx, permission, func() (page Page, err error) {
		_, next, err := internalFetch(pageSize, token)
		if err != nil {
			return page, err
		}
		if next != "" && next == token {
			return page, errors.New("the API repeated a page; try again")
		}
		return (*response).(Page), nil
	})
}

// listEveryZone lists the project's zones, and any others already seen, at once.
func (p *project) listEveryZone(ctx context.Context, zones map[string]bool, filter *string) ([]providers.Instance, error) {
	client, err := compute.NewZonesRESTClient(ctx, p.computeOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	it := client.List(ctx, &computepb.ListZonesRequest{Project: p.id})
	for token := ""; ; {
		page, err := fetch[*computepb.ZoneList](ctx, "compute.zones.list", it.InternalFetch, &it.Response, token)
		if err != nil {
			return nil, err
		}
		if len(page.GetItems()) == 0 || incomplete(page.GetWarning()) {
			return nil, errNotFound // not a list of zones to rely on
		}
		for _, zone := range page.GetItems() {
			zones[zone.GetName()] = true
		}
		token = page.GetNextPageToken()
		if token == "" {
			return p.listZones(ctx, slices.Sorted(maps.Keys(zones)), filter)
		}
	}
}

func (p *project) listZones(ctx context.Context, zones []string, filter *string) ([]providers.Instance, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(zonesAtOnce)
	client, err := compute.NewInstancesRESTClient(ctx, p.computeOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	lists := make([][]providers.Instance, len(zones))
	for i, zone := range zones {
		group.Go(func() error {
			it := client.List(ctx, &computepb.ListInstancesRequest{Project: p.id, Zone: zone, Filter: filter})
			for token := ""; ; {
				page, err := fetch[*computepb.InstanceList](ctx, "compute.instances.list", it.InternalFetch, &it.Response, token)
				if err != nil {
					return fmt.Errorf("zone %s: %w", zone, err)
				}
				if incomplete(page.GetWarning()) {
					return unreachable([]string{zone})
				}
				lists[i] = p.appendInstances(lists[i], page.GetItems())
				token = page.GetNextPageToken()
				if token == "" {
					return nil
				}
			}
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(lists...), nil
}

// missingZones finds the zones that a reply marks as unreachable. The API still answers 200 then, without their instances.
func missingZones(page *computepb.InstanceAggregatedList) error {
	var zones []string
	for _, scope := range page.GetUnreachables() {
		zones = append(zones, path.Base(scope))
	}
	for scope, list := range page.GetItems() {
		if incomplete(list.GetWarning()) {
			zones = append(zones, path.Base(scope))
		}
	}
	if len(zones) == 0 && incomplete(page.GetWarning()) {
		zones = []string{"unknown"}
	}
	if len(zones) == 0 {
		return nil
	}
	slices.Sort(zones)
	return unreachable(slices.Compact(zones))
}

func incomplete(w *computepb.Warning) bool {
	return w.GetCode() == "UNREACHABLE" || w.GetCode() == "PARTIAL_SUCCESS"
}

func unreachable(zones []string) error {
	return &providers.Error{
		Message: "zone " + strings.Join(zones, ", ") + " is unreachable",
		Hint:    "try again, or set zones to those that you use",
	}
}

func nameFilter(names []string) *string {
	filter := `name eq "(` + strings.ReplaceAll(strings.Join(names, "|"), "*", ".*") + `)"`
	if len(names) == 0 || len(filter) > maxFilterLength {
		return nil
	}
	return &filter
}
