package roster

import (
	"maps"
	"slices"
)

// Sets are groups given by their members, each as its [Host.Key]. A key changes
// when its host is renamed, so for hosts that are remembered use [Inventory.SelectWith].
type Sets map[string]map[string]bool

// Filters are groups given by a test of their members.
type Filters map[string]func(*Host) bool

// A Selection is what a target found.
type Selection struct {
	// Hosts are in natural order. Those with a Problem cannot be reached.
	Hosts []*Host
	// Stopped are the matching instances that are not running. Their Problem says so.
	Stopped []*Host
	// Unmatched are the literal names in the target that select no host.
	Unmatched []string
	// Unspared are the literal names under "not" that no instance or machine has.
	Unspared []string
	// Ambiguous is set if the target is one literal name that hosts of several accounts share.
	Ambiguous bool
}

// CheckTarget reports a mistake in a target, before anything is listed.
func (c *Config) CheckTarget(target string, sets Sets) error {
	_, err := parseTarget(target, slices.AppendSeq(c.groupNames(), maps.Keys(sets)))
	return err
}

// Matcher returns a test for the hosts that target selects. It is safe for concurrent use.
func (c *Config) Matcher(target string) (func(*Host) bool, error) {
	t, err := parseTarget(target, c.groupNames())
	return func(h *Host) bool { return t.Match(subject{Host: h}) }, err
}

// Select returns the hosts that target selects. It may name sets, which may be nil, as groups.
func (inv *Inventory) Select(target string, sets Sets) (*Selection, error) {
	filters := Filters{}
	for name, set := range sets {
		filters[name] = func(h *Host) bool { return set[h.Key()] }
	}
	return inv.SelectWith(target, filters)
}

// SelectWith is like Select, for a target that may name filters as groups.
func (inv *Inventory) SelectWith(target string, filters Filters) (*Selection, error) {
	t, err := parseTarget(target, slices.AppendSeq(slices.Clone(inv.groups), maps.Keys(filters)))
	if err != nil {
		return nil, err
	}
	sel := new(Selection)
	known, accounts := map[string]bool{}, map[string]bool{}
	for _, h := range inv.hosts {
		if len(t.Literals)+len(t.Excluded) > 0 {
			for _, name := range h.names() {
				known[name] = true
			}
		}
		if !t.Match(subject{h, filters}) {
			continue
		}
		if err := inv.route(h, nil); err != nil {
			return nil, err
		}
		sel.Hosts = append(sel.Hosts, h)
		if h.Instance != nil {
			accounts[h.Instance.Account] = true
		}
	}
	isKnown := func(name string) bool { return known[name] }
	sel.Unmatched = slices.DeleteFunc(slices.Clone(t.Literals), isKnown)
	for _, h := range inv.stopped {
		for _, name := range h.names() {
			known[name] = true
		}
		if t.Match(subject{h, filters}) {
			sel.Stopped = append(sel.Stopped, h)
		}
	}
	sel.Unspared = slices.DeleteFunc(slices.Clone(t.Excluded), isKnown)
	sel.Ambiguous = t.Single() && len(accounts) > 1
	return sel, nil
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
				seen[jump], all = true, append(all, jump)
			}
		}
	}
	return all
}
