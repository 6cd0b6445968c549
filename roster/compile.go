package roster

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/spelling"
	"github.com/cloudroster/roster/internal/target"
)

// rules is a Config with its targets parsed and its names indexed.
type rules struct {
	*Config
	targets  map[string]*target.Target // by their text
	profiles map[string]*Profile
	// entries are the settings for instances, by the names in entryNames.
	entries    map[string]*Entry
	entryNames target.Words
	// vias are the texts of the targets that select jump hosts.
	vias nameSet

	groups       nameSet
	groupTargets map[string]*target.Target
	tiers        []*tier

	matched   profileIndex
	templates templateIndex
}

// Check reports the first mistake in c that does not depend on the instances.
func (c *Config) Check() error {
	_, err := c.compile()
	return err
}

func (c *Config) compile() (*rules, error) {
	r := &rules{
		Config: c, targets: map[string]*target.Target{}, profiles: map[string]*Profile{}, entries: map[string]*Entry{},
		vias: nameSet{}, groups: c.groupNames(), groupTargets: map[string]*target.Target{},
	}
	layers := slices.Concat(c.Defaults, c.Overrides)
	for _, p := range c.Providers {
		if err := r.addEarlyTarget("only", p.Only); err != nil {
			return nil, err
		}
		layers = append(layers, p.Layers...)
	}
	for _, p := range c.Profiles {
		if err := r.addEarlyTarget("match", p.Match); err != nil {
			return nil, err
		}
		r.profiles[p.Name], layers = p, append(layers, p.Layers...)
	}
	for _, e := range c.Hosts {
		if e.Profile != "" && r.profiles[e.Profile] == nil {
			return nil, e.Origin.Errorf("host %s: unknown profile %q; %s", e.Name, e.Profile, spelling.Suggest(e.Profile, slices.Sorted(maps.Keys(r.profiles))))
		}
		if e.Address == "" {
			r.entries[safeName(e.Name)] = e
			r.entryNames.Add(safeName(e.Name))
		}
		layers = append(layers, e.Layers...)
	}
	for _, layer := range layers {
		if route := layer.Route; route != nil && route.Value.Via != "" {
			if _, err := r.addTarget(route.Value.Via, route.Origin); err != nil {
				return nil, err
			}
			r.vias[route.Value.Via] = true
		}
	}
	return r, r.compileGroups()
}

// index readies the rules for a fleet of any size. Checking a config does not need that.
func (r *rules) index() {
	for _, t := range r.tiers {
		t.index = target.NewIndex(t.targets)
	}
	r.indexProfiles()
}

// parseTarget also checks that the facts and groups in it exist.
func parseTarget(s string, groups nameSet) (*target.Target, error) {
	t, err := target.Parse(s)
	if err != nil {
		return nil, err
	}
	for _, fact := range t.Facts {
		if !IsFact(fact) {
			return nil, fmt.Errorf("unknown fact %q; did you mean %q?", fact, likelyFact(fact))
		}
	}
	for _, group := range t.Groups {
		if !groups[group] {
			return nil, fmt.Errorf("unknown group %q; %s", group, spelling.Suggest(group, slices.Sorted(maps.Keys(groups))))
		}
	}
	return t, nil
}

// likelyFact takes a word that is near no fact for the key of a tag.
func likelyFact(word string) string {
	if best, distance := spelling.Nearest(word, FactNames()); distance <= max(len(word)/3, 1) {
		return best
	}
	return "tag." + strings.TrimPrefix(word, "tags.")
}

func (r *rules) addTarget(s string, at Origin) (*target.Target, error) {
	if t, ok := r.targets[s]; ok {
		return t, nil
	}
	t, err := parseTarget(s, r.groups)
	if err != nil {
		return nil, at.Errorf("%w", err)
	}
	r.targets[s] = t
	return t, nil
}

// addEarlyTarget adds a target that is tested before profiles and groups are known.
func (r *rules) addEarlyTarget(key string, s *Setting[string]) error {
	if s == nil {
		return nil
	}
	t, err := r.addTarget(s.Value, s.Origin)
	if err == nil && (len(t.Groups) > 0 || slices.Contains(t.Facts, "profile")) {
		return s.Origin.Errorf("%s is tested before profiles and groups are known; use the cloud's facts", key)
	}
	return err
}

func (r *rules) matches(s string, h *Host) bool { return r.targets[s].Match(subject{Host: h}) }
