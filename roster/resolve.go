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
	ids     *idIndex
	hosts   []*Host    // the running instances and the machines, in natural order
	stopped []*Host    // the instances that are not running
	dropped []*Host    // the instances that a provider's "only" leaves out
	regions []string   // the regions that were listed, or that an instance is in
	groups  groupSet   // the groups that a target may name
	jumps   *jumpIndex // built when the first host needs it
	// fromFile is set if the hosts come from a roster file, and not from the clouds.
	fromFile bool
}

// Resolve builds the inventory of the listed instances and the configured machines. The hosts keep pointers to the
// instances in listings.
func (c *Config) Resolve(listings []Listing) (*Inventory, error) {
	inv, err := c.newInventory()
	if err != nil {
		return nil, err
	}
	r := inv.rules
	candidates := r.candidates(listings)
	machines := slices.DeleteFunc(slices.Clone(c.Hosts), func(e *Entry) bool { return e.Address == "" })
	machineHosts := entryHosts(machines)
	all := slices.Clone(machineHosts)
	for _, cand := range candidates {
		all = append(all, cand.host)
	}
	inv.ids = c.indexIDs(all)
	inv.regions = regionsOf(listings)

	// A glob can match an instance with a duplicate name by its NAME-ID form, so hosts must be named before any target
	// is tested. They are named once for "only", and again for profiles, because "only" may remove duplicates.
	if slices.ContainsFunc(c.Providers, func(p *Provider) bool { return p.Only != nil }) {
		nameDuplicates(all)
	}
	candidates, inv.dropped = r.filterCandidates(candidates)
	for _, cand := range candidates {
		inv.addInstance(cand.host)
	}
	inv.hosts = append(inv.hosts, machineHosts...)
	nameDuplicates(inv.hosts)

	for _, cand := range candidates {
		r.configureInstance(cand)
	}
	for i, e := range machines {
		r.configureEntry(machineHosts[i], e, nil)
	}
	slices.SortFunc(inv.stopped, func(a, b *Host) int { return natural.Compare(a.Key(), b.Key()) })
	return inv, inv.finish()
}

// ResolveEntries builds the inventory of a roster file. The config's own machines are not included.
func (c *Config) ResolveEntries(entries []*Entry) (*Inventory, error) {
	inv, err := c.newInventory()
	if err != nil {
		return nil, err
	}
	inv.fromFile = true
	inv.hosts = entryHosts(entries)
	inv.ids = c.indexIDs(inv.hosts)
	for i, e := range entries {
		inv.rules.configureEntry(inv.hosts[i], e, inv.rules.entryOfFileHost(inv.hosts[i]))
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
	r.buildIndexes()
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

// finish computes each host's vars and groups, and sorts the hosts.
func (inv *Inventory) finish() error {
	for _, h := range slices.Concat(inv.hosts, inv.stopped) {
		inv.rules.fillVars(h)
		inv.rules.joinGroups(h)
	}
	return sortUnique(inv.hosts)
}

// A candidate is an instance as one provider listed it. Several providers may list the same instance, and only one of
// those candidates becomes a host.
type candidate struct {
	host     *Host
	provider *Provider
	entries  []*Entry
	own      ownProfile
}

// candidates returns every listed instance with its BareName set, in the order of the providers.
func (r *rules) candidates(listings []Listing) []candidate {
	byProvider := map[string][]Listing{}
	total := 0
	for _, listing := range listings {
		byProvider[listing.Source.Provider] = append(byProvider[listing.Source.Provider], listing)
		total += len(listing.Instances)
	}
	candidates := make([]candidate, 0, total)
	for _, p := range r.config.Providers {
		for _, listing := range byProvider[p.Name] {
			for i := range listing.Instances {
				h := &Host{Instance: &listing.Instances[i], Source: listing.Source, Listed: listing.Asked}
				h.BareName = r.bareName(h, p.NameFrom)
				if c := h.connection(); c != nil {
					h.Address = c.Address
					h.addressOrigin = h.inventoryOrigin()
					h.Groups = slices.Clone(h.Instance.Groups)
				}
				candidates = append(candidates, candidate{host: h, provider: p})
			}
		}
	}
	return candidates
}

// filterCandidates applies each provider's "only", and keeps one candidate for each instance. An instance belongs to
// the provider of its own profile, or else to the first provider that lists it. kept reuses the memory of candidates.
func (r *rules) filterCandidates(candidates []candidate) (kept []candidate, dropped []*Host) {
	type instanceKey struct {
		identity Identity
		zone     string
	}
	kept = candidates[:0]
	position := make(map[instanceKey]int, len(candidates))
	for _, c := range candidates {
		if only := c.provider.Only; only != nil && !r.matches(only.Value, c.host) {
			dropped = append(dropped, c.host)
			continue
		}
		c.entries = r.entriesFor(c.host)
		c.own = r.ownProfile(c)
		key := instanceKey{identity: c.host.Identity(), zone: c.host.Instance.Zone}
		if at, repeated := position[key]; !repeated {
			position[key] = len(kept)
			kept = append(kept, c)
		} else if c.providerConfidence() > kept[at].providerConfidence() {
			kept[at] = c
		}
	}
	return kept, dropped
}

// entriesFor returns the instance's entries in "hosts", the most specific last.
func (r *rules) entriesFor(h *Host) (entries []*Entry) {
	for _, name := range r.entryNames.Matching(h) {
		entries = append(entries, r.entries[name])
	}
	return entries
}

// configureInstance gives an instance its profiles and settings.
func (r *rules) configureInstance(c candidate) {
	layers := slices.Concat(r.config.Defaults, c.provider.Layers, c.host.connectionLayers())
	profilesStart := len(layers)
	layers = append(layers, r.applyProfiles(c.host, c.own.profile)...)
	for _, e := range c.entries {
		layers = append(layers, e.Layers...)
	}
	layers = append(layers, r.config.Overrides...)
	if len(c.own.ambiguous) > 0 && !c.host.Absent {
		c.host.markAmbiguous(c.own.ambiguous, layers[profilesStart:])
	}
	c.host.checkConnection(slices.Concat(c.provider.Layers, layers[profilesStart:]))
	c.host.applyLayers(layers)
}

// entryOfFileHost returns the config's entry for a host of a roster file, or nil.
func (r *rules) entryOfFileHost(h *Host) *Entry {
	if h.IsAnothersID(h.Name) {
		return nil
	}
	// A roster file may hold a name that no instance would get, such as "db:primary". Only an entry with that very name
	// applies to it, because "db-primary" may be another host.
	key := safeName(h.Name)
	if e := r.entries[key]; e != nil && (h.Name == key || h.Name == e.Name) {
		return e
	}
	return nil
}

// entryHosts returns a host for each entry, with no settings yet.
func entryHosts(entries []*Entry) []*Host {
	hosts := make([]*Host, len(entries))
	for i, e := range entries {
		hosts[i] = &Host{
			Name:          e.Name,
			BareName:      cmp.Or(e.BareName, e.Name),
			Address:       e.Address,
			Instance:      e.Instance,
			Source:        Source{Provider: e.Provider},
			Profiles:      e.Profiles,
			Groups:        slices.Clone(e.Groups),
			machineTags:   e.Tags,
			addressOrigin: e.Origin,
		}
	}
	return hosts
}

// configureEntry gives h, the host of e, its profiles and settings. If e comes from a roster file, configured is the
// config's entry with the same name. It may be nil.
func (r *rules) configureEntry(h *Host, e, configured *Entry) {
	var weaker []*Layer
	if !e.Complete {
		configured = cmp.Or(configured, &Entry{})
		profiles := r.applyProfiles(h, r.profiles[cmp.Or(e.Profile, configured.Profile)])
		weaker = slices.Concat(e.Fallbacks, r.config.Defaults, profiles, configured.Layers)
	}
	h.applyLayers(slices.Concat(weaker, e.Layers, r.config.Overrides))
}
