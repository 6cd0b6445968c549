package fleet

import (
	"context"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// Select returns the hosts of a target in natural order, ready for [Fleet.Run]. There is at least one.
// The result includes hosts that are known to be unreachable, so that a run reports them. It also includes hosts
// that the target names but that are stopped or do not exist. The Problem field of such a host says what is wrong.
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
	// RequireUsers makes a source fail if the lookup of users is denied. Otherwise a denial is a warning.
	RequireUsers bool
	// Whole lists every instance, even where the target would allow a narrower request.
	Whole bool
	// Rules are more targets that the caller will apply to the hosts.
	// Their exclusions are checked along with those in Target.
	Rules []roster.Rule
	// WarnOnly makes an exclusion that is probably a mistake a warning instead of an error.
	// Set it only if the hosts will just be displayed.
	WarnOnly bool
	// Quiet suppresses the warnings about names and groups in the target that select no host.
	Quiet bool
	// Fallback, if set, returns the listings to use instead of a failed source.
	// A failure is then not an error, and the caller must look at Found.Failures.
	Fallback func(failed roster.Source) []roster.Listing

	// ForWork says that work is about to run on the hosts. Select sets it. Warnings about the target are
	// then logged at [LevelAlert], and a failed source is not an error if the target rules it out.
	ForWork bool
}

// CheckTarget reports a mistake in a target without asking any cloud. Select and List do this first too.
func (f *Fleet) CheckTarget(target string) error {
	_, err := f.newSearch(Query{Target: target})
	return err
}

// List is like Select, for a program that only inspects hosts. It also returns the hosts that
// were left out and the clouds' own listings, and it is not an error if no host matches.
func (f *Fleet) List(ctx context.Context, q Query) (*Found, error) {
	s, err := f.newSearch(q)
	if err != nil {
		return nil, err
	}
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	if err := s.checkFailures(); err != nil {
		return nil, err
	}
	if err := s.checkExclusions(); err != nil {
		return nil, err
	}
	if !q.Quiet {
		s.logWarnings()
	}
	return s.found, nil
}

// A search holds the state of one call of List.
type search struct {
	fleet *Fleet
	// config is the fleet's config, with only the providers that its options allow.
	config *roster.Config
	query  Query
	// target is normally the parsed query.Target. It decides whether a failed source can be ignored.
	target     *target.Target
	exclusions *roster.Exclusions
	// found is the result so far.
	found *Found
}

func (f *Fleet) newSearch(q Query) (*search, error) {
	t, err := target.Parse(q.Target)
	if err != nil {
		return nil, errs.OfKind(ErrTarget, err)
	}
	groups, err := f.readRunGroups(t)
	if err != nil {
		return nil, err
	}
	if f.options.Entries == nil { // a roster file may define groups that the config does not know
		err = f.options.Config.CheckTarget(q.Target, groups.names())
	}
	if err != nil {
		return nil, errs.OfKind(ErrTarget, err)
	}
	config := f.options.Config
	partial := len(f.options.Providers) > 0 || f.options.AllowPartial || f.options.Entries != nil
	targetRule := roster.Rule{Target: roster.Setting[string]{Value: q.Target}, Strict: true}
	rules := slices.Concat([]roster.Rule{targetRule}, config.Rules(), q.Rules)
	return &search{
		fleet:      f,
		config:     config,
		query:      q,
		target:     t,
		exclusions: config.Exclusions(rules...),
		found:      &Found{target: q.Target, runGroups: groups, config: config, partial: partial},
	}, nil
}

func (s *search) checkExclusions() error {
	err := s.found.checkExclusions(s.exclusions)
	if err == nil || !s.query.WarnOnly {
		return err
	}
	if !s.query.Quiet {
		for line := range strings.Lines(err.Error()) {
			s.fleet.warn(strings.TrimSuffix(line, "\n"))
		}
	}
	return nil
}

func (s *search) run(ctx context.Context) (err error) {
	if s.fleet.options.Entries != nil {
		s.found.Inventory, err = s.config.ResolveEntries(s.fleet.options.Entries)
		if err != nil {
			return errs.OfKind(ErrConfig, err)
		}
		return errs.OfKind(ErrTarget, s.selectHosts())
	}
	if !s.query.Whole && s.selectMachines(ctx) {
		return nil
	}
	if err := s.fleet.clouds.Open(ctx); err != nil {
		return errs.OfKind(ErrConfig, err)
	}
	if err := s.listInstances(ctx); err != nil {
		return err
	}
	if s.query.Users {
		return s.findUsers(ctx)
	}
	return nil
}

// resolve builds the inventory from the current listings, and selects the hosts from it.
func (s *search) resolve(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	listings := slices.Clone(s.found.Listings)
	if s.query.Fallback != nil {
		for _, failure := range s.found.Failures {
			listings = append(listings, s.query.Fallback(failure.Source)...)
		}
		slices.SortFunc(listings, func(a, b roster.Listing) int { return a.Source.Compare(b.Source) })
	}
	s.found.Inventory, err = s.config.Resolve(listings)
	if err == nil {
		err = s.selectHosts()
	}
	return errs.OfKind(ErrConfig, err)
}

func (s *search) selectHosts() (err error) {
	s.found.Selection, err = s.found.Inventory.Select(s.query.Target, s.found.runGroups.filters())
	if err != nil {
		return err
	}
	if len(s.fleet.options.Providers) > 0 {
		hasWantedProvider := func(h *roster.Host) bool { return s.fleet.options.wantsProvider(h.Source.Provider) }
		s.found.Keep(hasWantedProvider, "--provider leaves it out")
	}
	if s.query.Keep != nil {
		s.found.Keep(s.query.Keep, "it is left out")
	}
	return nil
}

// findUsers looks up the login users. If the lookup fails for a source, that source is dropped. Dropping it can
// change names and routes, and bring in jump hosts whose users are not known yet, so the lookup is then repeated.
func (s *search) findUsers(ctx context.Context) error {
	asked := map[roster.Identity]bool{}
	for {
		var hosts []*roster.Host
		for _, h := range roster.WithJumps(s.found.Hosts) {
			if h.User() == "" && !asked[h.Identity()] && !s.found.Failed(h.Source) {
				asked[h.Identity()] = true
				hosts = append(hosts, h)
			}
		}
		failures := s.fleet.clouds.FindUsers(ctx, hosts, s.query.RequireUsers)
		if len(failures) == 0 {
			return nil
		}
		s.found.Failures = append(s.found.Failures, failures...)
		hasFailed := func(l roster.Listing) bool { return s.found.Failed(l.Source) }
		s.found.Listings = slices.DeleteFunc(s.found.Listings, hasFailed)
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
