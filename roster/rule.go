package roster

import (
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/pattern"
)

// A Rule is a target that decides what happens to hosts. See [Config.Exclusions].
type Rule struct {
	Target Setting[string]
	// Strict is set for a target that the user has just typed. Each of its exclusions must match a host.
	// A target in a file must keep working after the last matching instance is gone, so its exclusions may match
	// nothing as long as they do not look mistyped.
	Strict bool
	// Provider, if set, limits the rule to that provider's hosts.
	Provider string
	// HostFacts names the facts that the target may test and that only a login can read.
	HostFacts []string
	// Tags, in place of Target, are facts such as "tag.Role" that choose a host's name, groups, vars or files.
	// A host that lacks one gets a default, so a mistyped key would go unnoticed.
	Tags []Setting[string]

	// listedOnly is set for a rule that has no effect on the hosts of a roster file.
	listedOnly bool
}

// Rules returns the rules of the config that affect every selection.
func (c *Config) Rules() []Rule {
	var rules []Rule
	for _, p := range c.Providers {
		if p.Only != nil {
			rules = append(rules, Rule{Target: *p.Only, Provider: p.Name, listedOnly: true})
		}
	}
	for _, p := range c.Profiles {
		if p.Match != nil {
			rules = append(rules, Rule{Target: *p.Match, Provider: p.Provider, listedOnly: true})
		}
	}
	for _, g := range c.KeyedGroups {
		if g.Match != nil {
			rules = append(rules, Rule{Target: *g.Match})
		}
	}
	for _, layer := range c.Layers() {
		if route := layer.Route; route != nil && route.Value.Via != "" {
			rules = append(rules, Rule{Target: Setting[string]{Value: route.Value.Via, Origin: route.Origin}})
		}
	}
	return append(rules, Rule{Tags: c.tagsInPatterns()})
}

// GroupRules returns a rule for each configured group. A roster lists them all, whatever its target is.
func (c *Config) GroupRules() []Rule {
	rules := make([]Rule, len(c.Groups))
	for i, g := range c.Groups {
		rules[i] = Rule{Target: g.Target}
	}
	return rules
}

// tagsInPatterns returns the tags that name_from, keyed groups and vars_from use.
func (c *Config) tagsInPatterns() []Setting[string] {
	origins := map[string]Origin{}
	add := func(at Origin, texts ...string) {
		for _, text := range texts {
			p, _ := pattern.FactOrPattern(text) // the config has been checked
			for _, fact := range p.Facts() {
				if strings.HasPrefix(fact, "tag.") {
					origins[fact] = at
				}
			}
		}
	}
	for _, p := range c.Providers {
		add(p.Origin, p.NameFrom...)
	}
	for _, g := range c.KeyedGroups {
		add(g.Origin, g.Name, g.IfEmpty, g.Parent)
	}
	for _, layer := range c.Layers() {
		for _, from := range layer.VarsFrom.or(nil) {
			add(from.Origin, from.Patterns...)
		}
	}
	var tags []Setting[string]
	for _, fact := range slices.Sorted(maps.Keys(origins)) {
		tags = append(tags, Setting[string]{Value: fact, Origin: origins[fact]})
	}
	return tags
}
