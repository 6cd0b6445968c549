package fleet

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// judgeFailures returns an error unless the search may go on without the sources that failed.
func (s *search) judgeFailures() error {
	for _, failure := range s.Failures {
		// Some mistakes, such as a mistyped account in exclude_accounts, show only in a listing.
		if errors.Is(failure.Err, providers.ErrConfig) {
			return ofKind(ErrConfig, s.provider(failure.Source.Provider).Origin.Errorf("%w", failure))
		}
	}
	if len(s.Failures) == 0 || s.Fallback != nil {
		return nil
	}
	var needed []error
	groups := parsedGroups(s.options.Config)
	for _, failure := range s.Failures {
		switch {
		case s.ForWork && s.canDoWithout(failure.Source, groups):
			s.options.Log.Warn("the target rules out " + failure.Source.String() + ", which failed: " + failure.Err.Error())
		case s.options.AllowPartial && len(s.Listings) > 0:
			s.alert("continuing without " + failure.Error())
		default:
			needed = append(needed, oneLine{failure})
		}
	}
	if len(needed) == 0 {
		return nil
	}
	return ofKind(ErrDiscovery, errors.Join(append(needed, errors.New("the inventory is incomplete, so nothing was done"))...))
}

// canDoWithout reports whether the same hosts would be selected, and reached the same way, had the source answered.
func (s *search) canDoWithout(failed roster.Source, groups target.Groups) bool {
	facts := s.factsOf(failed)
	return s.parsed.RulesOut(facts, groups) &&
		!slices.ContainsFunc(s.Hosts, s.couldClaim(failed, facts)) &&
		!slices.ContainsFunc(roster.WithJumps(s.Hosts), func(h *roster.Host) bool { return couldMislead(facts, h) })
}

// couldList reports whether a source with these facts might cover the same cloud,
// account and region as the instance in.
func couldList(facts map[string]string, in *providers.Instance) bool {
	return in != nil && in.Driver == facts["driver"] &&
		cmp.Or(facts["region"], in.Region) == in.Region && cmp.Or(facts["account"], in.Account) == in.Account
}

// couldMislead reports whether h is reached through a jump host in another network, where the
// source might have shown that h's address belongs to some other instance.
func couldMislead(facts map[string]string, h *roster.Host) bool {
	return h.Instance != nil && slices.ContainsFunc(h.Jumps, func(jump *roster.Host) bool {
		return couldList(facts, jump.Instance) && !providers.SameNetwork(jump.Instance, h.Instance)
	})
}

// factsOf returns what is known of every instance that a source would have listed.
func (s *search) factsOf(source roster.Source) map[string]string {
	facts := map[string]string{"provider": source.Provider, "driver": s.provider(source.Provider).Driver}
	if source.Region != "" {
		facts["region"] = source.Region
	}
	if id := s.accountID(source); id != "" {
		facts["account"] = id
	}
	return facts
}

// accountID returns the fact "account" of a source's instances, or "" if nothing shows it.
func (s *search) accountID(source roster.Source) string {
	if account, err := s.clouds.Account(source); err == nil && account.ID != "" {
		return account.ID
	}
	for _, l := range s.Listings { // another region of the account may have answered
		if l.Source.Provider == source.Provider && l.Source.Account == source.Account && len(l.Instances) > 0 {
			return l.Instances[0].Account
		}
	}
	return ""
}

// couldClaim returns a test for the hosts that might have belonged to the failed source's provider.
// Two providers can list the same instance, and the earlier one gets it. If "prod" fails, its instances would
// appear under "rest", and the target "provider=rest" would wrongly select them.
func (s *search) couldClaim(failed roster.Source, facts map[string]string) func(*roster.Host) bool {
	hasProfiles := slices.ContainsFunc(s.options.Config.Profiles, func(p *roster.Profile) bool { return p.Provider == failed.Provider })
	only := s.provider(failed.Provider).Only
	admits := func(*roster.Host) bool { return true }
	if only != nil {
		admits, _ = s.options.Config.Matcher(only.Value) // the config has been checked
	}
	return func(h *roster.Host) bool {
		if h.Source.Provider == failed.Provider || !couldList(facts, h.Instance) || !admits(h) {
			return false
		}
		// Might the failed provider cover this host's account? If it has other credentials and no "only", assume that
		// it does not: it would take every instance, and nobody would have configured the later provider. That does not
		// hold if it failed before its accounts were known, because an organization may contain any account.
		sharesAccount := failed.Account == "" || facts["account"] != "" || only != nil || s.sameCredentials(failed, h.Source)
		return hasProfiles || sharesAccount && s.rank(failed.Provider) < s.rank(h.Source.Provider)
	}
}

// sameCredentials reports whether two sources of one driver sign in alike. It compares
// the keys that take one value, because those that take a list only say where to look.
func (s *search) sameCredentials(a, b roster.Source) bool {
	first := s.provider(a.Provider)
	second := s.provider(b.Provider)
	for _, driver := range s.options.Drivers {
		differs := func(k providers.Key) bool {
			return !k.List && !slices.Equal(first.Options[k.Name], second.Options[k.Name])
		}
		if driver.Name == first.Driver && slices.ContainsFunc(driver.Keys, differs) {
			return false
		}
	}
	return a.Account == b.Account
}

func (s *search) provider(name string) *roster.Provider {
	return s.options.Config.Providers[s.rank(name)]
}

// rank returns a provider's position in the config.
func (s *search) rank(provider string) int {
	return slices.IndexFunc(s.options.Config.Providers, func(p *roster.Provider) bool { return p.Name == provider })
}

// parsedGroups looks up the groups of a config that has been checked, but none that a keyed group may add hosts to.
func parsedGroups(c *roster.Config) target.Groups {
	written := map[string]string{}
	for _, g := range c.Groups {
		written[g.Name] = g.Target.Value
	}
	return target.LazyGroups(func(name string) string {
		if slices.ContainsFunc(c.KeyedGroups, func(g roster.KeyedGroup) bool { return g.MayMake(name) }) {
			return ""
		}
		return written[name]
	})
}
