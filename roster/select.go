package roster

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
)

// Filters define extra groups, such as @failed. Each function reports whether a host is in the group of that name.
type Filters map[string]func(*Host) bool

// A Selection is what a target found.
type Selection struct {
	// Hosts are in natural order. Those with a Problem cannot be reached.
	Hosts []*Host
	// Stopped are the matching instances that are not running. Their Problem says so.
	Stopped []*Host
	// Absent are the hosts that the target names one by one, not in a range, and that are stopped or do not exist.
	Absent []*Host
	// Unmatched are the literal names in the target that select no host.
	Unmatched []string
	// EmptyGroups are the keyed and inventory groups in the target that no host is in.
	EmptyGroups []string
	// AmbiguousIDs are the literal names that refer to one instance as NAME-ID, with a NAME that the instance does not
	// have, while another instance has the whole word as its name.
	AmbiguousIDs []string
	// Addresses are the literal names in the target that stand for an IP address or a DNS name.
	Addresses []string

	target  *target.Target
	filters Filters
	shapes  idShapes
}

// CheckTarget reports a mistake in a target, before anything is listed.
// otherGroups are the groups that it may name besides those of the config.
func (c *Config) CheckTarget(target string, otherGroups []string) error {
	_, err := parseTarget(target, c.groupNames().with(slices.Values(otherGroups)))
	return err
}

// Select returns the hosts that target selects. The target may name filters, which may be nil, as groups.
func (inv *Inventory) Select(target string, filters Filters) (*Selection, error) {
	t, err := parseTarget(target, inv.groups.with(maps.Keys(filters)))
	if err != nil {
		return nil, err
	}
	if err := inv.checkShadowedGroups(t, filters); err != nil {
		return nil, err
	}
	isName := func(word string) bool { return !inv.ids.meansAddress(word) }
	sel := &Selection{
		Unmatched:    unmatchedNames(t.Literals, inv.hosts),
		AmbiguousIDs: ambiguousIDs(slices.Concat(t.Literals, t.Excluded), inv.hosts),
		EmptyGroups:  inv.emptyKeyedGroups(t, filters),
		Addresses:    slices.DeleteFunc(slices.Concat(t.Literals, t.Excluded), isName),
		target:       t,
		filters:      filters,
		shapes:       inv.rules.config.idShapes(),
	}
	// Such a target is normally used with no listing. It must mean the same with one, even if an instance has its name.
	onlyMachines := !inv.fromFile && inv.rules.config.namesOnlyMachines(t)
	selects := func(h *Host) bool { return (!onlyMachines || h.Instance == nil) && t.Match(subject{h, filters}) }
	for _, h := range inv.hosts {
		if !selects(h) {
			continue
		}
		if err := inv.resolveRoute(h, nil); err != nil {
			return nil, err
		}
		sel.Hosts = append(sel.Hosts, h)
	}
	for _, h := range inv.stopped {
		if selects(h) {
			sel.Stopped = append(sel.Stopped, h)
		}
	}
	sel.Absent = inv.absent(sel, filters)
	return sel, nil
}

// checkShadowedGroups refuses a target that names a filter, such as @drained, if an inventory has a group of that name.
func (inv *Inventory) checkShadowedGroups(t *target.Target, filters Filters) error {
	for _, name := range t.Groups {
		isListedIn := func(h *Host) bool { return h.isInInventoryGroup(name) }
		if filters[name] != nil && slices.ContainsFunc(inv.hosts, isListedIn) {
			return fmt.Errorf("@%s is built in, and an inventory has a group of that name too; rename that group", name)
		}
	}
	return nil
}

// Keep drops the hosts that fail a test. If the target names such a host explicitly, the host is added to Absent, with
// why as its Problem.
func (s *Selection) Keep(test func(*Host) bool, why string) {
	var dropped []*Host
	s.Hosts = slices.DeleteFunc(s.Hosts, func(h *Host) bool {
		if test(h) {
			return false
		}
		dropped = append(dropped, h)
		return true
	})
	missing := target.NewWords(unmatchedNames(s.target.ExplicitNames, s.Hosts))
	for _, h := range dropped {
		if len(missing.Selecting(h)) > 0 {
			s.Absent = append(s.Absent, absentHost(h.Name, why))
		}
	}
}

// AmbiguousName returns a literal name in the target that selects instances in several networks, or "".
// Such instances are rarely the same service. For example, there may be one "db" in production and one in staging.
// It also returns an address that several hosts have.
func (s *Selection) AmbiguousName() string {
	literals := target.NewWords(s.target.BareLiterals())
	networks := map[string]providers.NetworkID{}
	for _, h := range s.Hosts {
		mayShareName := h.Instance == nil || h.Name != h.BareName // a machine keeps its name even if it is a duplicate
		if !mayShareName || !slices.Contains(literals.Matching(h), h.BareName) {
			continue
		}
		if first, seen := networks[h.BareName]; seen && first != h.network() {
			return h.BareName
		}
		networks[h.BareName] = h.network()
	}
	return s.sharedAddress(literals)
}

func (s *Selection) sharedAddress(literals *target.Words) string {
	if len(s.Addresses) == 0 {
		return ""
	}
	seen := map[string]bool{}
	for _, h := range s.Hosts {
		for _, address := range h.Aliases() {
			if seen[address] {
				return address
			}
			seen[address] = literals.Has(address)
		}
	}
	return ""
}

// NamesUnknownHost reports whether the target selects nothing, or names a host that does not exist, even stopped.
func (s *Selection) NamesUnknownHost() bool {
	isUnknown := func(h *Host) bool { return h.Instance == nil }
	return len(s.Hosts)+len(s.Stopped) == 0 || slices.ContainsFunc(s.Absent, isUnknown)
}

// unmatchedNames returns the literal names that refer to none of the hosts.
func unmatchedNames(names []string, hosts []*Host) []string {
	if len(names) == 0 {
		return nil
	}
	words := target.NewWords(names)
	answered := map[string]bool{}
	for _, h := range hosts {
		for _, word := range words.Selecting(h) {
			answered[word] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return answered[name] })
}

// emptyKeyedGroups returns the keyed and inventory groups in t that have no members, and so may be mistyped.
// A configured group or a filter is known to be spelled correctly, even if it is empty.
func (inv *Inventory) emptyKeyedGroups(t *target.Target, filters Filters) []string {
	return slices.DeleteFunc(slices.Clone(t.Groups), func(name string) bool {
		isMember := func(h *Host) bool { return subject{host: h}.InGroup(name) }
		return inv.groups.named[name] || filters[name] != nil || slices.ContainsFunc(inv.hosts, isMember)
	})
}

// Usable returns the hosts that have no Problem.
func (s *Selection) Usable() []*Host {
	return slices.DeleteFunc(slices.Clone(s.Hosts), func(h *Host) bool { return h.Problem != "" })
}

// WithJumps returns hosts followed by every jump host that they may need, each once.
func WithJumps(hosts []*Host) []*Host {
	all := slices.Clone(hosts)
	seen := make(map[*Host]bool, len(hosts))
	for _, h := range hosts {
		seen[h] = true
	}
	for i := 0; i < len(all); i++ {
		for _, jump := range all[i].Jumps {
			if !seen[jump] {
				seen[jump] = true
				all = append(all, jump)
			}
		}
	}
	return all
}
