package roster

import (
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
)

// Exclusions are the terms under "not" and "!=" in some rules.
//
// A mistyped exclusion matches no host, so its rule selects the hosts that it was meant to protect.
// [Exclusions.Check] finds such mistakes. The other methods say which instances must be listed for that check.
type Exclusions struct {
	config *Config
	groups target.Groups
	all    []*exclusion
}

// An exclusion is one excluding term in one rule.
type exclusion struct {
	target.Exclusion
	rule   *Rule
	parsed *target.Target // the rule's whole target, or nil for one of its Tags
	origin Origin
	// siblings holds the text of every excluding term in the same rule, keyed by the text in lower case.
	siblings map[string][]string
	// mustMatch is set if matching no host is an error, however the term is spelled.
	mustMatch bool
}

// Exclusions collects the exclusions of rules whose targets have been checked, and of the groups that they name.
func (c *Config) Exclusions(rules ...Rule) *Exclusions {
	definitions := c.groupDefinitions()
	x := &Exclusions{config: c, groups: lazyGroups(definitions)}
	for i := range rules {
		x.add(&rules[i], definitions)
	}
	return x
}

func (x *Exclusions) add(rule *Rule, definitions map[string]Setting[string]) {
	first := len(x.all)
	for _, tag := range rule.Tags {
		hasTag := target.Exclusion{Term: target.HasTag(tag.Value)}
		x.all = append(x.all, &exclusion{Exclusion: hasTag, origin: tag.Origin})
	}
	if parsed, err := target.Parse(rule.Target.Value); err == nil {
		for _, found := range parsed.Exclusions(x.groups) {
			e := &exclusion{Exclusion: found, parsed: parsed, origin: rule.Target.Origin}
			if found.InGroup != "" {
				e.origin = definitions[found.InGroup].Origin
			}
			e.mustMatch = rule.Strict && found.InGroup == "" && !found.Optional
			x.all = append(x.all, e)
		}
	}
	siblings := map[string][]string{}
	for _, e := range x.all[first:] {
		e.rule = rule
		e.siblings = siblings
		for _, term := range e.Terms() {
			lower := strings.ToLower(term.String())
			siblings[lower] = append(siblings[lower], term.String())
		}
	}
}

// needsLogin reports whether the term tests a fact that must be read from the host, and so is in no listing.
func (e *exclusion) needsLogin() bool {
	name, _ := e.Fact()
	return slices.Contains(e.rule.HostFacts, name)
}

// checkable reports whether a listing can show that the term is a mistake.
func (e *exclusion) checkable() bool { return !e.Optional && !e.needsLogin() }

// CloudNames returns patterns for [providers.Query] that find the hosts which are excluded by name.
func (x *Exclusions) CloudNames() []string {
	var words []string
	for _, e := range x.all {
		words = append(words, x.queryableNames(e)...)
	}
	return namePatterns(words, x.config.idShapes())
}

// queryableNames returns the names and globs in e, or nil if a query by name might not find the hosts that e excludes.
func (x *Exclusions) queryableNames(e *exclusion) []string {
	words := e.Target().Bounds()
	if !e.checkable() || slices.ContainsFunc(words, x.config.idShapes().mayMeanID) {
		return nil
	}
	return words
}

// CloudQueries returns a query for each fact by which hosts are excluded, if a cloud can filter by it.
func (x *Exclusions) CloudQueries(canFilter func(fact string) bool) []providers.Query {
	values := map[string][]string{}
	for _, e := range x.all {
		for fact, wanted := range e.queryableFacts(canFilter) {
			values[fact] = append(values[fact], wanted...)
		}
	}
	var queries []providers.Query
	for _, fact := range slices.Sorted(maps.Keys(values)) {
		slices.Sort(values[fact])
		queries = append(queries, providers.Query{Facts: map[string][]string{fact: slices.Compact(values[fact])}})
	}
	return queries
}

// queryableFacts returns the exact values in e, by fact, that a cloud can filter by.
func (e *exclusion) queryableFacts(canFilter func(fact string) bool) map[string][]string {
	if !e.checkable() {
		return nil
	}
	facts := e.Target().FactBounds(func(string) *target.Target { return nil })
	maps.DeleteFunc(facts, func(fact string, _ []string) bool { return !canFilter(fact) })
	return facts
}

// NeedsWholeFleet reports whether the whole fleet must be listed before [Exclusions.Check] can be trusted. inv comes
// from a narrow listing that included CloudNames and CloudQueries.
//
// The whole fleet is needed if a term that was queried for matches no host. If no query can look for a term in a file,
// the whole fleet is needed only if the narrow listing has a similar spelling. Without a similar spelling, a typo in
// the term could not have changed what happens to the listed hosts.
func (x *Exclusions) NeedsWholeFleet(inv *Inventory, canFilter func(fact string) bool) bool {
	c := x.newCheck(inv, Evidence{})
	return slices.ContainsFunc(x.all, func(e *exclusion) bool {
		if !e.checkable() || len(c.unmatchedTerms(e)) == 0 {
			return false
		}
		queried := len(x.queryableNames(e)) > 0 || len(e.queryableFacts(canFilter)) > 0
		return queried || c.checkSpelling(e) != nil
	})
}
