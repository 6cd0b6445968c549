package roster

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/target"
)

type nameSet map[string]bool

func (c *Config) groupNames() nameSet {
	names := make(nameSet, len(c.Groups))
	for _, g := range c.Groups {
		names[g.Name] = true
	}
	return names
}

// with returns a larger copy of the set.
func (s nameSet) with(more iter.Seq[string]) nameSet {
	all := maps.Clone(s)
	for name := range more {
		all[name] = true
	}
	return all
}

// A tier holds groups that name only groups of earlier tiers, so that a host's place in all of them is found at once.
type tier struct {
	names   []string
	targets []*target.Target
	index   *target.Index
}

// compileGroups parses the groups' targets, and sorts them into tiers.
func (r *rules) compileGroups() error {
	byName, tierOf := map[string]Group{}, map[string]int{}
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
	in.names, in.targets = append(in.names, name), append(in.targets, t)
	r.groupTargets[name] = t
}

func (r *rules) groupTarget(name string) *target.Target { return r.groupTargets[name] }

// joinGroups adds h to every group that selects it.
func (r *rules) joinGroups(h *Host) {
	for _, t := range r.tiers {
		for _, i := range t.index.Matching(subject{Host: h}) {
			h.Groups = append(h.Groups, t.names[i])
		}
	}
	slices.Sort(h.Groups)
	h.Groups = slices.Compact(h.Groups)
}
