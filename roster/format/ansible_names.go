package format

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"

	"github.com/cloudroster/roster/roster"
)

// ansibleNames holds the names of an inventory's hosts and groups.
//
// In an Ansible pattern, a host's name hides a group of the same name. Whoever
// can tag an instance chooses its name, so the instance is renamed and the group keeps its name.
type ansibleNames struct {
	hosts   []*roster.Host
	renamed map[*roster.Host]string
	groups  map[string][]*roster.Host
	// children holds the groups in each parent of keyed groups.
	children map[string][]string
}

// Ansible gives these words a meaning of its own.
var (
	builtInGroups = []string{"all", "ungrouped"}
	localNames    = []string{"localhost", "127.0.0.1"}
)

// A label is what makes a group: a fact and its value, or just the name of a configured or keyed group.
type label struct {
	fact, value string
	// keepsLetters is set for a keyed group whose name has letters outside ASCII.
	// They stay, as they do with Ansible's plugins.
	keepsLetters bool
}

func keyedLabel(name string) label {
	return label{value: name, keepsLetters: nonWord.MatchString(name)}
}

func newAnsibleNames(hosts []*roster.Host, o Options) ansibleNames {
	facts := slices.Compact(slices.Sorted(slices.Values(o.GroupBy)))
	n := ansibleNames{renamed: map[*roster.Host]string{}}
	reserved := reservedNames(groupMembers(hosts, facts), o.Config)
	taken := make(map[string]bool, len(hosts))
	for _, h := range hosts {
		taken[h.Name] = true
	}
	for _, h := range hosts {
		// No group's name holds a '-', so none can clash with these.
		other := h.Key()
		switch {
		case h.Instance != nil && reserved[h.Name]:
		case slices.Contains(builtInGroups, h.Name):
			other += "-host"
		default:
			n.hosts = append(n.hosts, h)
			continue
		}
		if taken[other] {
			o.Warn(fmt.Sprintf("%s is left out, because that name means something else to Ansible and %s is another host", h.Name, other))
			continue
		}
		o.Warn(fmt.Sprintf("%s is written as %s, because that name means something else to Ansible", h.Name, other))
		n.hosts = append(n.hosts, h)
		n.renamed[h] = other
	}
	n.nestGroups(n.nameGroups(groupMembers(n.hosts, facts)), o.Warn)
	return n
}

func (n *ansibleNames) of(h *roster.Host) string {
	if name, ok := n.renamed[h]; ok {
		return name
	}
	return h.Name
}

// groupMembers returns the hosts of each group. A parent may have none of its own.
func groupMembers(hosts []*roster.Host, groupBy []string) map[label][]*roster.Host {
	members := map[label][]*roster.Host{}
	for _, h := range hosts {
		for _, l := range labelsOf(h, groupBy) {
			if known := members[l]; len(known) == 0 || known[len(known)-1] != h {
				members[l] = append(known, h)
			}
		}
		for _, m := range h.Keyed {
			if parent := keyedLabel(m.Parent); m.Parent != "" && members[parent] == nil {
				members[parent] = nil
			}
		}
	}
	return members
}

func labelsOf(h *roster.Host, groupBy []string) (labels []label) {
	for _, group := range h.Groups {
		if slices.ContainsFunc(h.Keyed, func(m roster.Membership) bool { return m.Group == group }) {
			labels = append(labels, keyedLabel(group))
		} else {
			labels = append(labels, label{value: group})
		}
	}
	byFact := func(fact string) {
		for _, value := range h.Fact(fact) {
			labels = append(labels, label{fact: fact, value: value})
		}
	}
	if !omits(h, roster.OmitProviderGroups) {
		byFact("provider")
	}
	if !omits(h, roster.OmitProfileGroups) {
		byFact("profile")
	}
	for _, fact := range groupBy {
		byFact(fact)
	}
	return labels
}

// reservedNames returns the names that no instance may have. The config may be nil.
func reservedNames(members map[label][]*roster.Host, c *roster.Config) map[string]bool {
	reserved := map[string]bool{}
	for _, name := range slices.Concat(builtInGroups, localNames) {
		reserved[name] = true
	}
	reserve := func(l label) { reserved[l.name()], reserved[l.distinctName()] = true, true }
	for l := range members {
		reserve(l)
	}
	if c == nil {
		return reserved
	}
	for _, g := range c.Groups {
		reserve(label{value: g.Name})
	}
	for _, p := range c.Providers {
		reserve(label{fact: "provider", value: p.Name})
	}
	for _, p := range c.Profiles {
		reserve(label{fact: "profile", value: p.Name})
	}
	return reserved
}

// nameGroups renames all the groups that would share a name, with each other or
// with a configured machine, so that a play never reaches the wrong one.
func (n *ansibleNames) nameGroups(members map[label][]*roster.Host) map[label]string {
	bearers := map[string]int{}
	for _, name := range builtInGroups {
		bearers[name]++
	}
	for _, h := range n.hosts {
		bearers[n.of(h)]++
	}
	for l := range members {
		bearers[l.name()]++
	}
	n.groups = make(map[string][]*roster.Host, len(members))
	names := make(map[label]string, len(members))
	for l, hosts := range members {
		name := l.name()
		if bearers[name] > 1 {
			name = l.distinctName()
		}
		n.groups[name] = hosts
		names[l] = name
	}
	return names
}

// nestGroups puts keyed groups in their parents.
// Tags may spell a loop, for which Ansible would refuse the whole inventory.
func (n *ansibleNames) nestGroups(names map[label]string, warn func(string)) {
	n.children = map[string][]string{}
	nested := map[roster.Membership]bool{}
	for _, h := range n.hosts {
		for _, m := range h.Keyed {
			if m.Parent == "" || nested[m] {
				continue
			}
			nested[m] = true
			child := names[keyedLabel(m.Group)]
			parent := names[keyedLabel(m.Parent)]
			if n.holds(child, parent, map[string]bool{}) {
				warn(fmt.Sprintf("the group %s is not put in %s, because they would form a loop", child, parent))
			} else {
				n.children[parent] = append(n.children[parent], child)
			}
		}
	}
	for _, children := range n.children {
		slices.Sort(children)
	}
}

// holds reports whether inner is outer, or is somewhere beneath it.
func (n *ansibleNames) holds(outer, inner string, seen map[string]bool) bool {
	if seen[outer] {
		return false
	}
	seen[outer] = true
	return outer == inner || slices.ContainsFunc(n.children[outer], func(child string) bool { return n.holds(child, inner, seen) })
}

var nonWord = regexp.MustCompile(`[^A-Za-z0-9_]`)

// name spells the label as Ansible wants a group's name: word characters, with no digit first.
func (l label) name() string {
	name := l.value
	if l.keepsLetters {
		return name
	}
	if l.fact != "" {
		name = l.fact + "_" + name
	}
	name = nonWord.ReplaceAllString(name, "_")
	if name == "" || name[0] <= '9' {
		return "_" + name
	}
	return name
}

func (l label) distinctName() string {
	return fmt.Sprintf("%s_%08x", l.name(), crc32.ChecksumIEEE([]byte(l.fact+"\x00"+l.value)))
}
