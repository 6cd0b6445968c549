package roster

import (
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/target"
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
	// UnknownKeys are the facts and grains under "not" or "!=" that no host has.
	UnknownKeys []string
	// EmptyGroups are the keyed groups in the target that no host is in, and EmptyExclusions those under "not". Either may be mistyped.
	EmptyGroups, EmptyExclusions []string
	// Contested are the literal names that mean one instance as NAME-ID, with a NAME
	// that it does not have, while another instance has the whole word as its name.
	Contested []string

	// unread are the grains among UnknownKeys that are named like one of the config's CommandFacts.
	unread []string
	shapes idShapes
	// words are all the literal names in the target.
	words []string
}

// CheckTarget reports a mistake in a target, before anything is listed.
func (c *Config) CheckTarget(target string, sets Sets) error {
	_, err := parseTarget(target, c.groupNames().with(maps.Keys(sets)))
	return err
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
	t, err := parseTarget(target, inv.groups.with(maps.Keys(filters)))
	if err != nil {
		return nil, err
	}
	words := slices.Concat(t.Literals, t.Excluded)
	sel := &Selection{
		Unmatched: unanswered(t.Literals, inv.hosts), Unspared: unanswered(unanswered(t.Excluded, inv.hosts), inv.stopped),
		Contested: contested(words, inv.hosts), shapes: inv.rules.IDShapes, words: words,
	}
	inv.findUnknown(sel, t, filters)
	accounts := map[string]bool{}
	for _, h := range inv.hosts {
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
	for _, h := range inv.stopped {
		if t.Match(subject{h, filters}) {
			sel.Stopped = append(sel.Stopped, h)
		}
	}
	sel.Ambiguous = t.Single() && len(accounts) > 1
	return sel, nil
}

// unanswered returns the literal names that mean none of the hosts.
func unanswered(names []string, hosts []*Host) []string {
	if len(names) == 0 {
		return nil
	}
	var words target.Words
	for _, name := range names {
		words.Add(name)
	}
	answered := map[string]bool{}
	for _, h := range hosts {
		for _, word := range words.Meaning(h) {
			answered[word] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return answered[name] })
}

// findUnknown notes what the target names and no host has.
func (inv *Inventory) findUnknown(sel *Selection, t *target.Target, filters Filters) {
	noHost := func(has func(target.Subject) bool) bool {
		return !slices.ContainsFunc(inv.hosts, func(h *Host) bool { return has(subject{Host: h}) })
	}
	// A group that is defined is spelt right, however few hosts it has.
	emptyKeyed := func(name string) bool {
		return !inv.groups.named[name] && filters[name] == nil && noHost(func(s target.Subject) bool { return s.InGroup(name) })
	}
	for _, key := range t.NegatedKeys(inv.rules.groupTarget) {
		if key.Group == "" && noHost(key.In) {
			sel.UnknownKeys = append(sel.UnknownKeys, key.Name)
			if slices.Contains(inv.rules.CommandFacts, key.Grain) {
				sel.unread = append(sel.unread, key.Grain)
			}
		} else if key.Group != "" && emptyKeyed(key.Group) {
			sel.EmptyExclusions = append(sel.EmptyExclusions, key.Group)
		}
	}
	sel.EmptyGroups = slices.DeleteFunc(slices.Clone(t.Groups), func(name string) bool { return !emptyKeyed(name) || slices.Contains(sel.EmptyExclusions, name) })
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
