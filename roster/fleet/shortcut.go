package fleet

import (
	"context"
	"maps"
	"slices"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// listEnough asks the clouds for as little as gives the same selection as everything would.
func (s *search) listEnough(ctx context.Context) error {
	if !s.Whole {
		enough, err := s.listNarrowly(ctx)
		if err != nil || enough && !s.exclusions.NeedWholeFleet(s.Inventory, s.canFilter) {
			return err
		}
	}
	return s.list(ctx, providers.Query{})
}

func (s *search) listNarrowly(ctx context.Context) (enough bool, err error) {
	if names := s.options.Config.CloudNames(s.Target); names != nil {
		err := s.listWithExcluded(ctx, providers.Query{Names: union(names, s.exclusions.CloudNames())})
		return err == nil && !s.NeedsWholeFleet(), err
	}
	facts := s.options.Config.CloudFacts(s.Target)
	maps.DeleteFunc(facts, func(name string, _ []string) bool { return !s.canFilter(name) })
	if len(facts) == 0 {
		return false, nil
	}
	if err := s.listWithExcluded(ctx, providers.Query{Facts: facts}); err != nil || s.NeedsWholeFleet() {
		return false, err
	}
	// An endpoint that mistakes a filter finds nothing, as moto does for a zone.
	// So only a whole listing may show that there is no host.
	if len(s.Hosts) == 0 {
		return false, nil
	}
	return s.addNamesakes(ctx)
}

// canFilter reports whether any of the config's clouds can filter by a fact.
func (s *search) canFilter(fact string) bool {
	return slices.ContainsFunc(s.options.Drivers, func(d providers.Driver) bool {
		return d.Filters != nil && d.Filters(fact) &&
			slices.ContainsFunc(s.options.Config.Providers, func(p *roster.Provider) bool { return p.Driver == d.Name })
	})
}

func (s *search) list(ctx context.Context, q providers.Query) error {
	s.Listings, s.Failures = s.clouds.List(ctx, q)
	return s.resolve(ctx)
}

// listWithExcluded also asks, at the same time, for the hosts that are excluded by a fact.
// That shows whether each exclusion matches any host.
func (s *search) listWithExcluded(ctx context.Context, q providers.Query) error {
	s.Listings, s.Failures = s.clouds.List(ctx, append([]providers.Query{q}, s.exclusions.CloudQueries(s.canFilter)...)...)
	return s.resolve(ctx)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// addNamesakes lists the instances that may share a name with a selected host, since a twin changes that host's name.
func (s *search) addNamesakes(ctx context.Context) (enough bool, err error) {
	names := union(s.SameNamePatterns(), s.exclusions.CloudNames())
	listings, failures := s.clouds.Extend(ctx, s.Listings, providers.Query{Names: names})
	s.Listings = listings
	s.Failures = append(s.Failures, slices.DeleteFunc(failures, func(f roster.Failure) bool { return s.Failed(f.Source) })...)
	if err := s.resolve(ctx); err != nil {
		return false, err
	}
	// A host that joined the selection between the two listings may have twins that were not asked for.
	unasked := func(name string) bool { return !slices.Contains(names, name) }
	return !s.NeedsWholeFleet() && !slices.ContainsFunc(s.SameNamePatterns(), unasked), nil
}
