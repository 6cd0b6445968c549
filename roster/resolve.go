package roster

import (
	"cmp"
	"slices"

	"github.com/cloudroster/roster/internal/natural"
	"github.com/cloudroster/roster/providers"
)

// An Inventory is a whole fleet, named. It is not safe for concurrent use.
type Inventory struct {
	rules   *rules
	hosts   []*Host // in natural order
	stopped []*Host
	groups  []string // that a target may name
	jumps   jumpIndex
}

// Resolve builds the inventory of the listed instances and the configured
// machines. Its hosts point into listings.
func (c *Config) Resolve(listings []Listing) (*Inventory, error) {
	r, err := c.compile()
	if err != nil {
		return nil, err
	}
	inv := &Inventory{rules: r, groups: c.groupNames()}
	for _, s := range r.sightings(listings) {
		r.settleInstance(s)
		if h := s.host; h.Instance.State == providers.StateRunning {
			inv.hosts = append(inv.hosts, h)
		} else {
			h.Name, h.Problem = h.BareName, "it is "+h.Instance.State
			inv.stopped = append(inv.stopped, h)
		}
	}
	for _, e := range c.Hosts {
		if e.Address != "" {
			inv.hosts = append(inv.hosts, r.entryHost(e, nil))
		}
	}
	nameTwins(inv.hosts)
	slices.SortFunc(inv.stopped, func(a, b *Host) int { return natural.Compare(a.Key(), b.Key()) })
	return inv, inv.finish()
}

// ResolveEntries builds the inventory of a roster file. The config's own machines take no part.
func (c *Config) ResolveEntries(entries []*Entry) (*Inventory, error) {
	r, err := c.compile()
	if err != nil {
		return nil, err
	}
	inv := &Inventory{rules: r, groups: c.groupNames()}
	for _, e := range entries {
		inv.hosts = append(inv.hosts, r.entryHost(e, r.entries[e.Name]))
		for _, group := range e.Groups {
			if !slices.Contains(inv.groups, group) {
				inv.groups = append(inv.groups, group)
			}
		}
	}
	markImpostors(inv.hosts)
	return inv, inv.finish()
}

func (inv *Inventory) finish() error {
	for _, h := range slices.Concat(inv.hosts, inv.stopped) {
		for _, g := range inv.rules.groups {
			if !slices.Contains(h.Groups, g.Name) && inv.rules.matches(g.Target.Value, h) {
				h.Groups = append(h.Groups, g.Name)
			}
		}
		slices.Sort(h.Groups)
	}
	return sortUnique(inv.hosts)
}

// A sighting is an instance as one provider sees it.
type sighting struct {
	host     *Host
	provider *Provider
	entries  []*Entry
	own      ownProfile
}

// sightings applies "only" and drops repeats. An instance stays with the
// provider of its own profile, else with the first that sees it.
func (r *rules) sightings(listings []Listing) []sighting {
	type identity struct{ driver, account, zone, id string }
	var kept []sighting
	position := map[identity]int{}
	for _, p := range r.Providers {
		for _, listing := range listings {
			if listing.Source.Provider != p.Name {
				continue
			}
			for i := range listing.Instances {
				in := &listing.Instances[i]
				h := &Host{Instance: in, Source: listing.Source}
				h.BareName = bareName(h, p.NameFrom)
				if p.Only != nil && !r.matches(p.Only.Value, h) {
					continue
				}
				s := sighting{host: h, provider: p, entries: r.entriesFor(h)}
				s.own = r.ownProfile(s)
				id := identity{in.Driver, in.Account, in.Zone, in.ID}
				if at, seen := position[id]; !seen {
					position[id], kept = len(kept), append(kept, s)
				} else if s.claim() > kept[at].claim() {
					kept[at] = s
				}
			}
		}
	}
	return kept
}

// entriesFor returns the instance's entries in "hosts", the most specific last.
func (r *rules) entriesFor(h *Host) []*Entry {
	if len(r.entries) == 0 {
		return nil
	}
	var entries []*Entry
	for _, name := range h.names() {
		if e := r.entries[name]; e != nil && !slices.Contains(entries, e) {
			entries = append(entries, e)
		}
	}
	return entries
}

func (r *rules) settleInstance(s sighting) {
	layers := slices.Concat(r.Defaults, s.provider.Layers, r.applyProfiles(s.host, s.own.profile))
	for _, e := range s.entries {
		layers = append(layers, e.Layers...)
	}
	s.host.Warning = s.own.warning
	s.host.settle(append(layers, r.Overrides...))
}

// entryHost makes a host of e. For a roster file's entry, configured is the config's entry of that name.
func (r *rules) entryHost(e, configured *Entry) *Host {
	h := &Host{
		Name: e.Name, BareName: cmp.Or(e.BareName, e.Name), Address: e.Address, origin: e.Origin,
		Instance: e.Instance, Source: Source{Provider: e.Provider}, Profiles: e.Profiles, Groups: slices.Clone(e.Groups),
	}
	var weaker []*Layer
	if !e.Complete {
		configured = cmp.Or(configured, &Entry{})
		profiles := r.applyProfiles(h, r.profiles[cmp.Or(e.Profile, configured.Profile)])
		weaker = slices.Concat(e.Fallbacks, r.Defaults, profiles, configured.Layers)
	}
	h.settle(slices.Concat(weaker, e.Layers, r.Overrides))
	return h
}
