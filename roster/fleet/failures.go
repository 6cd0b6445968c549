package fleet

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// checkFailures returns an error unless the search can continue without the sources that failed.
func (s *search) checkFailures() error {
	failures := s.found.Failures
	for _, failure := range failures {
		// Some mistakes in the config, such as a mistyped account in exclude_accounts, show up only in a listing.
		if errors.Is(failure.Err, providers.ErrConfig) {
			return errs.OfKind(ErrConfig, s.provider(failure.Source.Provider).Origin.Errorf("%w", failure))
		}
	}
	if len(failures) == 0 || s.query.Fallback != nil {
		return nil
	}
	var fatal []error
	groups := s.config.StaticGroups()
	for _, failure := range failures {
		switch {
		case s.query.ForWork && s.canIgnore(failure.Source, groups):
			s.fleet.warn("the target rules out " + failure.Source.String() + ", which failed: " + failure.Err.Error())
		case s.fleet.options.AllowPartial && len(s.found.Listings) > 0:
			s.fleet.alert("continuing without " + failure.Error())
		default:
			fatal = append(fatal, oneLineError{failure})
		}
	}
	if len(fatal) == 0 {
		return nil
	}
	fatal = append(fatal, errors.New("the inventory is incomplete, so nothing was done"))
	return errs.OfKind(ErrDiscovery, errors.Join(fatal...))
}

// canIgnore reports whether the same hosts would be selected, and reached by the same routes,
// if the failed source had answered.
func (s *search) canIgnore(failed roster.Source, groups target.Groups) bool {
	if s.fleet.clouds.IsInventory(failed) { // it may add its hosts to a group of any name
		groups = func(string) *target.Target { return nil }
	}
	facts := s.sourceFacts(failed)
	if !s.target.RulesOut(facts, groups) {
		return false
	}
	if slices.ContainsFunc(s.found.Hosts, s.couldBelongTo(failed, facts)) {
		return false
	}
	routeInDoubt := func(h *roster.Host) bool { return couldHideConflict(facts, h) }
	return !slices.ContainsFunc(roster.WithJumps(s.found.Hosts), routeInDoubt)
}

// couldList reports whether a source with these facts might cover the instance's cloud, account and region.
func couldList(facts map[string]string, in *providers.Instance) bool {
	if in == nil || in.Driver != facts["driver"] {
		return false
	}
	// A fact that is unknown could have any value.
	regionMatches := cmp.Or(facts["region"], in.Region) == in.Region
	accountMatches := cmp.Or(facts["account"], in.Account) == in.Account
	return regionMatches && accountMatches
}

// couldHideConflict reports whether h is reached through a jump host in another network that a source with these
// facts might cover. That source could have shown that the address of h belongs to another instance there.
func couldHideConflict(facts map[string]string, h *roster.Host) bool {
	return !h.IsMachine() && slices.ContainsFunc(h.Jumps, func(jump *roster.Host) bool {
		return couldList(facts, jump.Instance) && !providers.SameNetwork(jump.Instance, h.Instance)
	})
}

// sourceFacts returns the facts that are known to hold for every instance of a source, without listing it.
func (s *search) sourceFacts(source roster.Source) map[string]string {
	facts := map[string]string{"provider": source.Provider, "driver": s.provider(source.Provider).Driver}
	if source.Region != "" {
		facts["region"] = source.Region
	}
	if id := s.accountID(source); id != "" {
		facts["account"] = id
	}
	return facts
}

// accountID returns the fact "account" of a source's instances, or "" if it is unknown.
func (s *search) accountID(source roster.Source) string {
	if account, err := s.fleet.clouds.Account(source); err == nil && account.ID != "" {
		return account.ID
	}
	for _, listing := range s.found.Listings { // another region of the account may have answered
		sameAccount := listing.Source.Provider == source.Provider && listing.Source.Account == source.Account
		if sameAccount && len(listing.Instances) > 0 {
			return listing.Instances[0].Account
		}
	}
	return ""
}

// couldBelongTo returns a function that reports whether a host might really belong to the failed source's provider.
// If two providers list the same instance, the earlier one in the config gets it. So if "prod" fails, its instances
// appear under the later provider "rest", and the target "provider=rest" would wrongly select them.
func (s *search) couldBelongTo(failed roster.Source, facts map[string]string) func(*roster.Host) bool {
	hasProfiles := slices.ContainsFunc(s.config.Profiles, func(p *roster.Profile) bool {
		return p.Provider == failed.Provider
	})
	only := s.provider(failed.Provider).Only
	matchesOnly := func(*roster.Host) bool { return true }
	if only != nil {
		matchesOnly, _ = s.config.Matcher(only.Value) // the config has been checked
	}
	return func(h *roster.Host) bool {
		if h.Source.Provider == failed.Provider || !couldList(facts, h.Instance) || !matchesOnly(h) {
			return false
		}
		// If the failed provider has other credentials and no "only", assume that it does not cover this host's
		// account. Otherwise it would take every instance, and nobody would have configured the later provider. The
		// assumption does not hold if it failed before its accounts were known: an organization may contain any account.
		accountsUnknown := failed.Account == ""
		accountMatches := facts["account"] != "" // couldList has compared it
		mayShareAccount := accountsUnknown || accountMatches || only != nil || s.sameCredentials(failed, h.Source)
		comesFirst := s.providerIndex(failed.Provider) < s.providerIndex(h.Source.Provider)
		return hasProfiles || (mayShareAccount && comesFirst)
	}
}

// sameCredentials reports whether two sources of one driver sign in the same way. It compares only the config keys
// that take a single value, because keys that take a list, such as regions, only say where to look.
func (s *search) sameCredentials(a, b roster.Source) bool {
	first := s.provider(a.Provider)
	second := s.provider(b.Provider)
	differs := func(k providers.Key) bool {
		return !k.List && !slices.Equal(first.Options[k.Name], second.Options[k.Name])
	}
	for _, driver := range s.fleet.options.Drivers {
		if driver.Name == first.Driver && slices.ContainsFunc(driver.Keys, differs) {
			return false
		}
	}
	return a.Account == b.Account
}

func (s *search) provider(name string) *roster.Provider {
	return s.config.Providers[s.providerIndex(name)]
}

// providerIndex returns a provider's position in the config.
func (s *search) providerIndex(name string) int {
	return slices.IndexFunc(s.config.Providers, func(p *roster.Provider) bool { return p.Name == name })
}
