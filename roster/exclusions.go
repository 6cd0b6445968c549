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
// A mistyped exclusion matches no host, so its rule selects the very hosts that it was meant to spare.
// [Exclusions.Check] finds such mistakes. The other methods say what must be listed for that.
type Exclusions struct {
	config *Config
	groups target.Groups
	all    []*exclusion
}

// An exclusion is one term of one rule.
type exclusion struct {
	target.Exclusion
	rule   *Rule
	parsed *target.Target // the rule's whole target, or nil for one of its Tags
	origin Origin
	// siblings holds the text of every term of the rule, under that text in lower case.
	siblings map[string][]string
	// mustMatch is set if matching no host is an error, however the term is spelled.
	mustMatch bool
}

// Exclusions collects the exclusions of rules whose targets have been checked, and of the groups that they name.
func (c *Config) Exclusions(rules ...Rule) *Exclusions {
	definitions := make(map[string]Setting[string], len(c.Groups))
	for _, g := range c.Groups {
		definitions[g.Name] = g.Target
	}
	x := &Exclusions{config: c, groups: target.LazyGroups(func(name string) string { return definitions[name].Value })}
	for i := range rules {
		x.add(&rules[i], definitions)
	}
	return x
}

func (x *Exclusions) add(rule *Rule, definitions map[string]Setting[string]) {
	first := len(x.all)
	for _, tag := range rule.Tags {
		x.all = append(x.all, &exclusion{Exclusion: target.Exclusion{Term: target.HasTag(tag.Value)}, origin: tag.Origin})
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

// needsLogin reports whether the term tests a fact that no listing has.
func (e *exclusion) needsLogin() bool {
	name, _ := e.Fact()
	return slices.Contains(e.rule.HostFacts, name)
}

// checked reports whether a listing can show that the term is a mistake.
func (e *exclusion) checked() bool { return !e.Optional && !e.needsLogin() }

// CloudNames returns patterns for [providers.Query] that find the hosts which are excluded by name.
func (x *Exclusions) CloudNames() []string {
	var words []string
	for _, e := range x.all {
		words = append(words, x.askableNames(e)...)
	}
	return namePatterns(words, x.config.idShapes())
}

func (x *Exclusions) askableNames(e *exclusion) []string {
	words := e.Target().Bounds()
	if !e.checked() || slices.ContainsFunc(words, x.config.idShapes().mayMeanID) {
		return nil
	}
	return words
}

// CloudQueries returns a query for each fact by which hosts are excluded, if a cloud can filter by it.
func (x *Exclusions) CloudQueries(canFilter func(fact string) bool) []providers.Query {
	values := map[string][]string{}
	for _, e := range x.all {
		for fact, wanted := range e.askableFacts(canFilter) {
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

func (e *exclusion) askableFacts(canFilter func(fact string) bool) map[string][]string {
	if !e.checked() {
		return nil
	}
	facts := e.Target().FactBounds(func(string) *target.Target { return nil })
	maps.DeleteFunc(facts, func(fact string, _ []string) bool { return !canFilter(fact) })
	return facts
}

// NeedWholeFleet reports whether a narrow listing, which included CloudNames and CloudQueries, is too little for Check.
//
// A file's term that no query can look for costs a whole listing only if the narrow one has a similar spelling.
// Without one, a typo there could not have changed what happens to the listed hosts.
func (x *Exclusions) NeedWholeFleet(inv *Inventory, canFilter func(fact string) bool) bool {
	c := x.newCheck(inv, Evidence{})
	return slices.ContainsFunc(x.all, func(e *exclusion) bool {
		if !e.checked() || !slices.ContainsFunc(e.Terms(), func(t target.Term) bool { return !c.isMatched(e, t) }) {
			return false
		}
		asked := len(x.askableNames(e))+len(e.askableFacts(canFilter)) > 0
		return asked || c.checkSpelling(e) != nil
	})
}
