package fleet

import (
	"errors"
	"slices"
	"sync"

	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

// judgeFailures returns an error unless the search may go on without the sources that failed.
func (s *search) judgeFailures() error {
	if len(s.Failures) == 0 || s.Fallback != nil {
		return nil
	}
	var needed []error
	groups := parsedGroups(s.options.Config)
	for _, failure := range s.Failures {
		switch {
		case s.forWork && s.canDoWithout(failure.Source, groups):
			s.options.Log.Warn("the target rules out " + failure.Source.String() + ", which failed: " + failure.Err.Error())
		case s.options.AllowPartial && len(s.Listings) > 0:
			s.alert("going on without " + failure.Error())
		default:
			needed = append(needed, oneLine{failure})
		}
	}
	if len(needed) == 0 {
		return nil
	}
	return ofKind(ErrDiscovery, errors.Join(append(needed, errors.New("the inventory is incomplete, so nothing was done"))...))
}

// canDoWithout reports whether the same hosts would be selected had the source answered.
func (s *search) canDoWithout(failed roster.Source, groups target.Groups) bool {
	facts := s.factsOf(failed)
	return s.parsed.RulesOut(facts, groups) &&
		!slices.ContainsFunc(s.Hosts, func(h *roster.Host) bool { return s.couldClaim(failed, facts, h) })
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

// couldClaim reports whether h might have belonged to the failed source's provider. Two providers
// can list one instance, and "provider=rest" must not select production because "prod" failed.
func (s *search) couldClaim(failed roster.Source, facts map[string]string, h *roster.Host) bool {
	in := h.Instance
	if in == nil || h.Source.Provider == failed.Provider || in.Driver != facts["driver"] || failed.Region != "" && failed.Region != in.Region {
		return false
	}
	sameAccount := s.sameCredentials(failed, h.Source)
	if id, known := facts["account"]; known {
		sameAccount = id == in.Account
	}
	hasProfiles := slices.ContainsFunc(s.options.Config.Profiles, func(p *roster.Profile) bool { return p.Provider == failed.Provider })
	return sameAccount && (s.rank(failed.Provider) < s.rank(h.Source.Provider) || hasProfiles)
}

// sameCredentials reports whether two sources of one driver sign in alike. Keys that take a
// list, such as regions, say where to look. Any other may say who is asking.
func (s *search) sameCredentials(a, b roster.Source) bool {
	first, second := s.provider(a.Provider), s.provider(b.Provider)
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

// parsedGroups looks up the groups of a config that has been checked.
func parsedGroups(c *roster.Config) target.Groups {
	parsers := map[string]func() (*target.Target, error){}
	for _, g := range c.Groups {
		parsers[g.Name] = sync.OnceValues(func() (*target.Target, error) { return target.Parse(g.Target.Value) })
	}
	return func(name string) *target.Target {
		if parsers[name] == nil {
			return nil
		}
		t, _ := parsers[name]()
		return t
	}
}
