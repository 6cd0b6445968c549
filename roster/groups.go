package roster

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
)

type nameSet map[string]bool

// A groupSet holds the groups that a target may name.
type groupSet struct {
	named nameSet
	// keyed holds the name prefix of each keyed group. The rest of the name depends on the fleet.
	keyed []namePrefix
	// hasInventories is set if an inventory may define a group of any name.
	hasInventories bool
}

func (c *Config) groupNames() groupSet {
	s := groupSet{named: make(nameSet, len(c.Groups)), hasInventories: c.HasInventories}
	for _, g := range c.Groups {
		s.named[g.Name] = true
	}
	for _, g := range c.KeyedGroups {
		s.keyed = append(s.keyed, g.namePrefixes()...)
	}
	return s
}

// groupDefinitions returns the target of each configured group, by the group's name.
func (c *Config) groupDefinitions() map[string]Setting[string] {
	definitions := make(map[string]Setting[string], len(c.Groups))
	for _, g := range c.Groups {
		definitions[g.Name] = g.Target
	}
	return definitions
}

// lazyGroups parses each definition on first use.
func lazyGroups(definitions map[string]Setting[string]) target.Groups {
	return target.LazyGroups(func(name string) string { return definitions[name].Value })
}

// with returns a copy of the set with more named groups.
func (s groupSet) with(more iter.Seq[string]) groupSet {
	s.named = maps.Clone(s.named)
	for name := range more {
		s.named[name] = true
	}
	return s
}

// mayExist reports whether the config, a keyed group or an inventory could define a group of this name.
func (s groupSet) mayExist(name string) bool {
	return s.named[name] || s.mayBeKeyed(name) || s.hasInventories && !target.IsRunGroup(name)
}

// mayBeKeyed reports whether a keyed group could produce the name.
func (s groupSet) mayBeKeyed(name string) bool {
	return slices.ContainsFunc(s.keyed, func(prefix namePrefix) bool { return prefix.matches(name) })
}

// StaticGroups returns the groups whose members in a cloud are fully defined by a target in c.
// It leaves out any group that a keyed group may add hosts to, and every group if c is not valid.
func (c *Config) StaticGroups() target.Groups {
	r, err := c.compile()
	if err != nil {
		return func(string) *target.Target { return nil }
	}
	return r.exactGroupTarget
}

// choices lists the groups for a message.
func (s groupSet) choices() []string {
	choices := slices.Collect(maps.Keys(s.named))
	for _, prefix := range s.keyed {
		choices = append(choices, prefix.String())
	}
	slices.Sort(choices)
	return slices.Compact(choices)
}

// A tier is one level in the dependency order of the groups. Its groups refer only to groups in earlier tiers, so a
// single index lookup finds all of a host's groups in the tier.
type tier struct {
	names   []string
	targets []*target.Target
	index   *target.Index
}

// compileGroups parses the groups' targets, and sorts them into tiers.
func (r *rules) compileGroups() error {
	byName := map[string]Group{}
	tierOf := map[string]int{}
	for _, g := range r.config.Groups {
		byName[g.Name] = g
	}
	var visit func(g Group, path []string) error
	visit = func(g Group, path []string) error {
		if r.groupTargets[g.Name] != nil {
			return nil
		}
		if slices.Contains(path, g.Name) {
			return g.Target.Origin.Errorf("groups form a loop: %s", strings.Join(append(path, g.Name), " -> "))
		}
		t, err := r.addTarget(g.Target.Value, g.Target.Origin)
		if err != nil {
			return err
		}
		for _, name := range t.Groups {
			if _, hasTarget := byName[name]; !hasTarget { // a keyed or inventory group, which hosts join first
				continue
			}
			if err := visit(byName[name], append(path, g.Name)); err != nil {
				return err
			}
			tierOf[g.Name] = max(tierOf[g.Name], tierOf[name]+1)
		}
		r.addGroup(g.Name, t, tierOf[g.Name])
		return nil
	}
	for _, g := range r.config.Groups {
		if err := visit(g, nil); err != nil {
			return err
		}
	}
	return nil
}

func (r *rules) addGroup(name string, t *target.Target, depth int) {
	if depth == len(r.tiers) {
		r.tiers = append(r.tiers, new(tier))
	}
	level := r.tiers[depth]
	level.names = append(level.names, name)
	level.targets = append(level.targets, t)
	r.groupTargets[name] = t
	r.ageGroups[name] = r.testsAge(t)
}

// testsAge reports whether t tests an age, directly or through a group.
func (r *rules) testsAge(t *target.Target) bool {
	return t.TestsAge || slices.ContainsFunc(t.Groups, func(name string) bool { return r.ageGroups[name] })
}

// groupTarget returns the target that defines a group, or nil if there is none.
func (r *rules) groupTarget(name string) *target.Target { return r.groupTargets[name] }

// exactGroupTarget is like groupTarget, but also returns nil if a keyed group may have the same name. The group could
// then have members that its target does not select.
func (r *rules) exactGroupTarget(name string) *target.Target {
	if r.groups.mayBeKeyed(name) {
		return nil
	}
	return r.groupTargets[name]
}

// joinGroups adds h to every group that selects it.
func (r *rules) joinGroups(h *Host) {
	r.joinKeyedGroups(h)
	for _, t := range r.tiers {
		for _, i := range t.index.Matching(subject{host: h}) {
			if name := t.names[i]; r.ageGroups[name] {
				h.unlistedGroups = append(h.unlistedGroups, name)
			} else {
				h.Groups = append(h.Groups, name)
			}
		}
	}
	slices.Sort(h.Groups)
	h.Groups = slices.Compact(h.Groups)
}
