package fleet

import (
	"context"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// Select returns the hosts of a target, ready for [Fleet.Run], in natural order.
// There is at least one. A host that is known to be unreachable is included, so
// that a run reports it: its Problem says why. So is a host that the target names
// and that is stopped or does not exist.
//
// If a source fails, the error wraps [ErrDiscovery] and there are no hosts,
// unless the target rules out that source's provider, account or region.
func (f *Fleet) Select(ctx context.Context, target string) ([]*roster.Host, error) {
	found, err := f.List(ctx, Query{Target: target, Users: true, ForWork: true})
	if err != nil {
		return nil, err
	}
	return found.ForLogin()
}

// A Query asks [Fleet.List] for hosts.
type Query struct {
	// Target is required. "*" selects every host.
	Target string
	// Keep, if set, narrows the selection further.
	Keep func(*roster.Host) bool
	// Users asks the cloud for the login user of each host that has none configured.
	Users bool
	// RequireUsers makes a source fail if that look-up is denied. Otherwise a denial is a warning.
	RequireUsers bool
	// Whole lists every instance, even where the target would allow a narrower request.
	Whole bool
	// Rules are more targets that the caller will apply to the hosts. Their exclusions are checked with the target's.
	Rules []roster.Rule
	// WarnOnly turns an exclusion that is probably a mistake from an error into a warning. Set it only to show hosts.
	WarnOnly bool
	// Quiet leaves out the warnings about what the target names and does not get.
	Quiet bool
	// Fallback, if set, returns the listings that stand in for a failed source.
	// A failure is then no error, and the caller must look at Found.Failures.
	Fallback func(failed roster.Source) []roster.Listing

	// ForWork is set, as by Select, if the hosts are about to be worked on. Warnings about the
	// target are then alerts, and a failed source that the target rules out is no error.
	ForWork bool
}

// CheckTarget reports a mistake in a target without asking any cloud. Select and List do this first too.
func (f *Fleet) CheckTarget(target string) error {
	_, err := f.newSearch(Query{Target: target})
	return err
}

// List is like Select for a program that looks at hosts. It also gives those
// that are left out and the clouds' own answers, and finding no host is no error.
func (f *Fleet) List(ctx context.Context, q Query) (*Found, error) {
	s, err := f.newSearch(q)
	if err != nil {
		return nil, err
	}
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	if err := s.judgeFailures(); err != nil {
		return nil, err
	}
	if err := s.checkExclusions(); err != nil {
		return nil, err
	}
	if !q.Quiet {
		s.warn()
	}
	return s.Found, nil
}

// A search is one call of List.
type search struct {
	*Fleet
	Query
	*Found
	parsed     *target.Target
	exclusions *roster.Exclusions
}

func (f *Fleet) newSearch(q Query) (*search, error) {
	t, err := target.Parse(q.Target)
	if err != nil {
		return nil, ofKind(ErrTarget, err)
	}
	groups, err := f.readRunGroups(t)
	if err != nil {
		return nil, err
	}
	if f.options.Entries == nil { // a roster file may bring groups of its own
		err = f.options.Config.CheckTarget(q.Target, groups.names())
	}
	if err != nil {
		return nil, ofKind(ErrTarget, err)
	}
	config := f.options.Config
	partial := len(f.options.Providers) > 0 || f.options.AllowPartial || f.options.Entries != nil
	typed := roster.Rule{Target: roster.Setting[string]{Value: q.Target}, Strict: true}
	return &search{
		Fleet:      f,
		Query:      q,
		Found:      &Found{target: q.Target, runGroups: groups, config: config, partial: partial},
		parsed:     t,
		exclusions: config.Exclusions(slices.Concat([]roster.Rule{typed}, config.Rules(), q.Rules)...),
	}, nil
}

func (s *search) checkExclusions() error {
	err := s.check(s.exclusions)
	if err == nil || !s.WarnOnly {
		return err
	}
	if !s.Quiet {
		for line := range strings.Lines(err.Error()) {
			s.options.Log.Warn(strings.TrimSuffix(line, "\n"))
		}
	}
	return nil
}

func (s *search) run(ctx context.Context) (err error) {
	if s.options.Entries != nil {
		s.Inventory, err = s.options.Config.ResolveEntries(s.options.Entries)
		if err != nil {
			return ofKind(ErrConfig, err)
		}
		return ofKind(ErrTarget, s.selectHosts())
	}
	if err := s.clouds.Open(ctx); err != nil {
		return ofKind(ErrConfig, err)
	}
	if err := s.listEnough(ctx); err != nil {
		return err
	}
	if s.Users {
		return s.findUsers(ctx)
	}
	return nil
}

// resolve selects from the listings that there are now.
func (s *search) resolve(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	listings := slices.Clone(s.Listings)
	if s.Fallback != nil {
		for _, failure := range s.Failures {
			listings = append(listings, s.Fallback(failure.Source)...)
		}
		slices.SortFunc(listings, func(a, b roster.Listing) int { return a.Source.Compare(b.Source) })
	}
	s.Inventory, err = s.options.Config.Resolve(listings)
	if err == nil {
		err = s.selectHosts()
	}
	return ofKind(ErrConfig, err)
}

func (s *search) selectHosts() (err error) {
	s.Selection, err = s.Inventory.Select(s.Target, s.runGroups.filters())
	if err != nil {
		return err
	}
	if len(s.options.Providers) > 0 {
		s.Selection.Keep(func(h *roster.Host) bool { return s.options.wantsProvider(h.Source.Provider) }, "--provider leaves it out")
	}
	if s.Keep != nil {
		s.Selection.Keep(s.Keep, "it is left out")
	}
	return nil
}

// findUsers looks up the login users. A source that fails in this is dropped, which
// may change names and routes, and so bring in jump hosts that were not asked about.
func (s *search) findUsers(ctx context.Context) error {
	asked := map[roster.Identity]bool{}
	for {
		var hosts []*roster.Host
		for _, h := range roster.WithJumps(s.Hosts) {
			if h.User() == "" && !asked[h.Identity()] && !s.Failed(h.Source) {
				asked[h.Identity()] = true
				hosts = append(hosts, h)
			}
		}
		failures := s.clouds.FindUsers(ctx, hosts, s.RequireUsers)
		if len(failures) == 0 {
			return nil
		}
		s.Failures = append(s.Failures, failures...)
		s.Listings = slices.DeleteFunc(s.Listings, func(l roster.Listing) bool { return s.Failed(l.Source) })
		if err := s.resolve(ctx); err != nil {
			return err
		}
	}
}

// allInstances lists the whole fleet.
func (f *Fleet) allInstances(ctx context.Context) (instances []*providers.Instance, _ error) {
	for _, e := range f.options.Entries {
		if e.Instance != nil {
			instances = append(instances, e.Instance)
		}
	}
	if f.options.Entries != nil {
		return instances, nil
	}
	listings, failures := f.clouds.List(ctx, providers.Query{})
	if len(failures) > 0 && !f.options.AllowPartial {
		return nil, failures[0]
	}
	for _, listing := range listings {
		for i := range listing.Instances {
			instances = append(instances, &listing.Instances[i])
		}
	}
	return instances, nil
}
