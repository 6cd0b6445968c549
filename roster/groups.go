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
	// keyed holds how the names of each keyed group start. The rest depends on the fleet.
	keyed []nameStart
}

func (c *Config) groupNames() groupSet {
	s := groupSet{named: make(nameSet, len(c.Groups))}
	for _, g := range c.Groups {
		s.named[g.Name] = true
	}
	for _, g := range c.KeyedGroups {
		s.keyed = append(s.keyed, g.nameStarts()...)
	}
	return s
}

// with returns a larger copy of the set.
func (s groupSet) with(more iter.Seq[string]) groupSet {
	s.named = maps.Clone(s.named)
	for name := range more {
		s.named[name] = true
	}
	return s
}

func (s groupSet) mayBeKeyed(name string) bool {
	return slices.ContainsFunc(s.keyed, func(start nameStart) bool { return start.fits(name) })
}

// choices lists the groups for a message.
func (s groupSet) choices() []string {
	choices := slices.Collect(maps.Keys(s.named))
	for _, start := range s.keyed {
		choices = append(choices, start.String())
	}
	slices.Sort(choices)
	return slices.Compact(choices)
}

// A tier holds groups that name only groups of earlier tiers, so that a host's place in all of them is found at once.
type tier struct {
	names   []string
	targets []*target.Target
	index   *target.Index
}

// compileGroups parses the groups' targets, and sorts them into tiers.
func (r *rules) compileGroups() error {
	byName := map[string]Group{}
	tierOf := map[string]int{}
	for _, g := range r.Groups {
		byName[g.Name] = g
	}
	var place func(g Group, path []string) error
	place = func(g Group, path []string) error {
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
			if _, hasTarget := byName[name]; !hasTarget { // keyed groups are joined before any tier
				continue
			}
			if err := place(byName[name], append(path, g.Name)); err != nil {
				return err
			}
			tierOf[g.Name] = max(tierOf[g.Name], tierOf[name]+1)
		}
		r.addGroup(g.Name, t, tierOf[g.Name])
		return nil
	}
	for _, g := range r.Groups {
		if err := place(g, nil); err != nil {
			return err
		}
	}
	return nil
}

func (r *rules) addGroup(name string, t *target.Target, depth int) {
	if depth == len(r.tiers) {
		r.tiers = append(r.tiers, new(tier))
	}
	in := r.tiers[depth]
	in.names = append(in.names, name)
	in.targets = append(in.targets, t)
	r.groupTargets[name], r.aging[name] = t, r.ages(t)
}

// ages reports whether t tests an age, by itself or through a group.
func (r *rules) ages(t *target.Target) bool {
	return t.Ages || slices.ContainsFunc(t.Groups, func(name string) bool { return r.aging[name] })
}

func (r *rules) groupTarget(name string) *target.Target { return r.groupTargets[name] }

// wholeGroupTarget is nil too for a group that a keyed group may add other hosts to.
func (r *rules) wholeGroupTarget(name string) *target.Target {
	if r.groups.mayBeKeyed(name) {
		return nil
	}
	return r.groupTargets[name]
}

// joinGroups adds h to every group that selects it.
func (r *rules) joinGroups(h *Host) {
	r.joinKeyedGroups(h)
	for _, t := range r.tiers {
		for _, i := range t.index.Matching(subject{Host: h}) {
			if name := t.names[i]; r.aging[name] {
				h.alsoIn = append(h.alsoIn, name)
			} else {
				h.Groups = append(h.Groups, name)
			}
		}
	}
	slices.Sort(h.Groups)
	h.Groups = slices.Compact(h.Groups)
}
