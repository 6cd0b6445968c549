package roster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/providers"
)

// An Inventory holds the listed instances and the configured machines, each with its name and settings. After
// a narrow listing it is only part of the fleet. It is not safe for concurrent use.
type Inventory struct {
	rules   *rules
	hosts   []*Host // in natural order
	stopped []*Host
	dropped []*Host    // by a provider's "only"
	regions []string   // that were listed, or that an instance is in
	groups  groupSet   // that a target may name
	jumps   *jumpIndex // made when the first host needs it
	// fromFile is set if the hosts come from a roster file, and not from the clouds.
	fromFile bool
}

// Resolve builds the inventory of the listed instances and the configured
// machines. Its hosts point into listings.
func (c *Config) Resolve(listings []Listing) (*Inventory, error) {
	inv, err := c.newInventory()
	if err != nil {
		return nil, err
	}
	r := inv.rules
	seen := r.sightings(listings)
	machines := slices.DeleteFunc(slices.Clone(c.Hosts), func(e *Entry) bool { return e.Address == "" })
	all := entryHosts(machines)
	for _, s := range seen {
		all = append(all, s.host)
	}
	c.indexIDs(all)
	inv.regions = regionsOf(listings)

	// A glob can match a duplicate by its shown name. So "only" needs the names that
	// the hosts would have without it, and profiles need the final ones.
	if slices.ContainsFunc(c.Providers, func(p *Provider) bool { return p.Only != nil }) {
		nameDuplicates(all)
	}
	seen, inv.dropped = r.claimed(seen)
	for _, s := range seen {
		inv.addInstance(s.host)
	}
	inv.hosts = append(inv.hosts, all[:len(machines)]...)
	nameDuplicates(inv.hosts)

	for _, s := range seen {
		r.settleInstance(s)
	}
	for i, e := range machines {
		r.settleEntry(all[i], e, nil)
	}
	slices.SortFunc(inv.stopped, func(a, b *Host) int { return natural.Compare(a.Key(), b.Key()) })
	return inv, inv.finish()
}

// ResolveEntries builds the inventory of a roster file. The config's own machines take no part.
func (c *Config) ResolveEntries(entries []*Entry) (*Inventory, error) {
	inv, err := c.newInventory()
	if err != nil {
		return nil, err
	}
	inv.fromFile = true
	inv.hosts = entryHosts(entries)
	c.indexIDs(inv.hosts)
	for i, e := range entries {
		inv.rules.settleEntry(inv.hosts[i], e, inv.rules.entryOfFileHost(inv.hosts[i]))
		for _, group := range e.Groups {
			inv.groups.named[group] = true
		}
	}
	return inv, inv.finish()
}

func (c *Config) newInventory() (*Inventory, error) {
	r, err := c.compile()
	if err != nil {
		return nil, err
	}
	r.index()
	return &Inventory{rules: r, groups: c.groupNames()}, nil
}

func (inv *Inventory) addInstance(h *Host) {
	if h.Instance.State == providers.StateRunning {
		inv.hosts = append(inv.hosts, h)
		return
	}
	h.Name = h.SharedName()
	h.Problem = "it is " + h.Instance.State
	h.Absent = true
	inv.stopped = append(inv.stopped, h)
}

func regionsOf(listings []Listing) []string {
	regions := map[string]bool{}
	for _, listing := range listings {
		regions[listing.Source.Region] = true
		for i := range listing.Instances {
			regions[listing.Instances[i].Region] = true
		}
	}
	delete(regions, "")
	return slices.Sorted(maps.Keys(regions))
}

func (inv *Inventory) finish() error {
	for _, h := range slices.Concat(inv.hosts, inv.stopped) {
		inv.rules.fillVars(h)
		inv.rules.joinGroups(h)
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

// sightings returns every listed instance, provider by provider, with its bare name.
func (r *rules) sightings(listings []Listing) []sighting {
	byProvider := map[string][]Listing{}
	total := 0
	for _, listing := range listings {
		byProvider[listing.Source.Provider] = append(byProvider[listing.Source.Provider], listing)
		total += len(listing.Instances)
	}
	seen := make([]sighting, 0, total)
	for _, p := range r.Providers {
		for _, listing := range byProvider[p.Name] {
			for i := range listing.Instances {
				h := &Host{Instance: &listing.Instances[i], Source: listing.Source, Listed: listing.Asked}
				h.BareName = r.bareName(h, p.NameFrom)
				seen = append(seen, sighting{host: h, provider: p})
			}
		}
	}
	return seen
}

// claimed applies "only" and drops repeats, in place. An instance stays with the
// provider of its own profile, else with the first that sees it.
func (r *rules) claimed(seen []sighting) (kept []sighting, dropped []*Host) {
	type instance struct {
		Identity
		zone string
	}
	kept = seen[:0]
	position := make(map[instance]int, len(seen))
	for _, s := range seen {
		if only := s.provider.Only; only != nil && !r.matches(only.Value, s.host) {
			dropped = append(dropped, s.host)
			continue
		}
		s.entries = r.entriesFor(s.host)
		s.own = r.ownProfile(s)
		key := instance{s.host.Identity(), s.host.Instance.Zone}
		if at, repeated := position[key]; !repeated {
			position[key] = len(kept)
			kept = append(kept, s)
		} else if s.claim() > kept[at].claim() {
			kept[at] = s
		}
	}
	return kept, dropped
}

// entriesFor returns the instance's entries in "hosts", the most specific last.
func (r *rules) entriesFor(h *Host) (entries []*Entry) {
	for _, name := range r.entryNames.Meaning(h) {
		entries = append(entries, r.entries[name])
	}
	return entries
}

func (r *rules) settleInstance(s sighting) {
	layers := slices.Concat(r.Defaults, s.provider.Layers)
	weaker := len(layers)
	layers = append(layers, r.applyProfiles(s.host, s.own.profile)...)
	for _, e := range s.entries {
		layers = append(layers, e.Layers...)
	}
	layers = append(layers, r.Overrides...)
	if len(s.own.rivals) > 0 && !s.host.Absent {
		s.host.noteRivals(s.own.rivals, layers[weaker:])
	}
	s.host.settle(layers)
}

// entryOfFileHost returns the config's entry for a host of a roster file, or nil.
func (r *rules) entryOfFileHost(h *Host) *Entry {
	if h.IsAnothersID(h.Name) {
		return nil
	}
	return r.entries[h.Name]
}

// entryHosts returns a host for each entry, with no settings yet.
func entryHosts(entries []*Entry) []*Host {
	hosts := make([]*Host, len(entries))
	for i, e := range entries {
		hosts[i] = &Host{
			Name: e.Name, BareName: cmp.Or(e.BareName, e.Name), Address: e.Address, origin: e.Origin,
			Instance: e.Instance, Source: Source{Provider: e.Provider}, Profiles: e.Profiles, Groups: slices.Clone(e.Groups),
		}
	}
	return hosts
}

// settleEntry gives the host of e its settings.
// For a roster file's entry, configured is the config's entry of that name.
func (r *rules) settleEntry(h *Host, e, configured *Entry) {
	var weaker []*Layer
	if !e.Complete {
		configured = cmp.Or(configured, &Entry{})
		profiles := r.applyProfiles(h, r.profiles[cmp.Or(e.Profile, configured.Profile)])
		weaker = slices.Concat(e.Fallbacks, r.Defaults, profiles, configured.Layers)
	}
	h.settle(slices.Concat(weaker, e.Layers, r.Overrides))
}
