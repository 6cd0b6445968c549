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
}

// Ansible gives these words a meaning of its own.
var (
	builtInGroups = []string{"all", "ungrouped"}
	localNames    = []string{"localhost", "127.0.0.1"}
)

// A label is what makes a group: a fact and its value, or just the name of a configured group.
type label struct{ fact, value string }

func newAnsibleNames(hosts []*roster.Host, o Options) ansibleNames {
	facts := slices.Compact(slices.Sorted(slices.Values(append([]string{"provider", "profile"}, o.GroupBy...))))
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
		n.hosts, n.renamed[h] = append(n.hosts, h), other
	}
	n.nameGroups(groupMembers(n.hosts, facts))
	return n
}

func (n *ansibleNames) of(h *roster.Host) string {
	if name, ok := n.renamed[h]; ok {
		return name
	}
	return h.Name
}

func groupMembers(hosts []*roster.Host, facts []string) map[label][]*roster.Host {
	members := map[label][]*roster.Host{}
	for _, h := range hosts {
		for _, group := range h.Groups {
			members[label{"", group}] = append(members[label{"", group}], h)
		}
		for _, fact := range facts {
			for _, value := range h.Fact(fact) {
				members[label{fact, value}] = append(members[label{fact, value}], h)
			}
		}
	}
	return members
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
		reserve(label{"", g.Name})
	}
	for _, p := range c.Providers {
		reserve(label{"provider", p.Name})
	}
	for _, p := range c.Profiles {
		reserve(label{"profile", p.Name})
	}
	return reserved
}

// nameGroups renames all the groups that would share a name, with each other or
// with a configured machine, so that a play never reaches the wrong one.
func (n *ansibleNames) nameGroups(members map[label][]*roster.Host) {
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
	for l, hosts := range members {
		name := l.name()
		if bearers[name] > 1 {
			name = l.distinctName()
		}
		n.groups[name] = hosts
	}
}

var nonWord = regexp.MustCompile(`[^A-Za-z0-9_]`)

// name spells the label as Ansible wants a group's name: word characters, with no digit first.
func (l label) name() string {
	name := l.value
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
