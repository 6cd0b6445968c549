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

// These names have a special meaning in Ansible.
var (
	builtInGroups = []string{"all", "ungrouped"}
	localNames    = []string{"localhost", "127.0.0.1"}
)

// A groupKey identifies a group before it has an Ansible name. It is either a fact and its value, or only a value,
// which is then the name of a configured or keyed group.
type groupKey struct {
	fact, value string
	// keepsLetters is set for a keyed group whose name has non-ASCII letters. They are not replaced, because Ansible's
	// inventory plugins do not replace them either.
	keepsLetters bool
}

func keyedGroupKey(name string) groupKey {
	return groupKey{value: name, keepsLetters: nonWord.MatchString(name)}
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
		newName := replacementName(h, reserved)
		switch {
		case newName == "":
			n.hosts = append(n.hosts, h)
		case taken[newName]:
			o.Warn(fmt.Sprintf("%s is left out, because Ansible uses that name for a group or a keyword "+
				"and %s is another host", h.Name, newName))
		default:
			o.Warn(fmt.Sprintf("%s is written as %s, because Ansible uses that name for a group or a keyword",
				h.Name, newName))
			n.hosts = append(n.hosts, h)
			n.renamed[h] = newName
		}
	}
	groupNames := n.nameGroups(groupMembers(n.hosts, facts))
	n.nestGroups(groupNames, o.Warn)
	return n
}

// replacementName returns the name to write instead of the host's own, or "" if the host can keep its name.
// A replacement contains a '-' and no group's name does, so it cannot clash with a group.
func replacementName(h *roster.Host, reserved map[string]bool) string {
	switch {
	case h.Instance != nil && reserved[h.Name]:
		return h.Key()
	case slices.Contains(builtInGroups, h.Name):
		return h.Key() + "-host"
	}
	return ""
}

// hostName returns the name of h in the inventory.
func (n *ansibleNames) hostName(h *roster.Host) string {
	if name, ok := n.renamed[h]; ok {
		return name
	}
	return h.Name
}

// groupMembers returns the hosts of each group. A parent group is included even if it has no hosts of its own.
func groupMembers(hosts []*roster.Host, groupBy []string) map[groupKey][]*roster.Host {
	members := map[groupKey][]*roster.Host{}
	for _, h := range hosts {
		for _, key := range groupKeysOf(h, groupBy) {
			known := members[key]
			alreadyAdded := len(known) > 0 && known[len(known)-1] == h
			if !alreadyAdded {
				members[key] = append(known, h)
			}
		}
		for _, m := range h.Keyed {
			if parent := keyedGroupKey(m.Parent); m.Parent != "" && members[parent] == nil {
				members[parent] = nil
			}
		}
	}
	return members
}

func groupKeysOf(h *roster.Host, groupBy []string) (keys []groupKey) {
	for _, group := range h.Groups {
		if slices.ContainsFunc(h.Keyed, func(m roster.Membership) bool { return m.Group == group }) {
			keys = append(keys, keyedGroupKey(group))
		} else {
			keys = append(keys, groupKey{value: group})
		}
	}
	byFact := func(fact string) {
		for _, value := range h.Fact(fact) {
			keys = append(keys, groupKey{fact: fact, value: value})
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
	return keys
}

// reservedNames returns the names that no instance may have. The config may be nil.
func reservedNames(members map[groupKey][]*roster.Host, c *roster.Config) map[string]bool {
	reserved := map[string]bool{}
	for _, name := range slices.Concat(builtInGroups, localNames) {
		reserved[name] = true
	}
	reserve := func(key groupKey) {
		reserved[key.name()] = true
		reserved[key.uniqueName()] = true
	}
	for key := range members {
		reserve(key)
	}
	if c == nil {
		return reserved
	}
	for _, g := range c.Groups {
		reserve(groupKey{value: g.Name})
	}
	for _, p := range c.Providers {
		reserve(groupKey{fact: "provider", value: p.Name})
	}
	for _, p := range c.Profiles {
		reserve(groupKey{fact: "profile", value: p.Name})
	}
	return reserved
}

// nameGroups fills n.groups, and returns the name of each group. If groups would share a name with each other or with
// a configured machine, all of those groups get a unique name, so that a play never runs on the wrong hosts.
func (n *ansibleNames) nameGroups(members map[groupKey][]*roster.Host) map[groupKey]string {
	uses := map[string]int{}
	for _, name := range builtInGroups {
		uses[name]++
	}
	for _, h := range n.hosts {
		uses[n.hostName(h)]++
	}
	for key := range members {
		uses[key.name()]++
	}
	n.groups = make(map[string][]*roster.Host, len(members))
	names := make(map[groupKey]string, len(members))
	for key, hosts := range members {
		name := key.name()
		if uses[name] > 1 {
			name = key.uniqueName()
		}
		n.groups[name] = hosts
		names[key] = name
	}
	return names
}

// nestGroups puts keyed groups in their parents.
// Tag values can make the groups form a loop, and Ansible would then refuse the whole inventory. So a link that would
// close a loop is left out with a warning.
func (n *ansibleNames) nestGroups(names map[groupKey]string, warn func(string)) {
	n.children = map[string][]string{}
	nested := map[roster.Membership]bool{}
	for _, h := range n.hosts {
		for _, m := range h.Keyed {
			if m.Parent == "" || nested[m] {
				continue
			}
			nested[m] = true
			child := names[keyedGroupKey(m.Group)]
			parent := names[keyedGroupKey(m.Parent)]
			if n.contains(child, parent, map[string]bool{}) {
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

// contains reports whether the group inner is outer, or one of its descendants.
func (n *ansibleNames) contains(outer, inner string, seen map[string]bool) bool {
	if seen[outer] {
		return false
	}
	seen[outer] = true
	return outer == inner || slices.ContainsFunc(n.children[outer], func(child string) bool {
		return n.contains(child, inner, seen)
	})
}

var nonWord = regexp.MustCompile(`[^A-Za-z0-9_]`)

// name returns a group name that Ansible accepts: only word characters, and no leading digit.
func (key groupKey) name() string {
	name := key.value
	if key.keepsLetters {
		return name
	}
	if key.fact != "" {
		name = key.fact + "_" + name
	}
	name = nonWord.ReplaceAllString(name, "_")
	if name == "" || name[0] <= '9' {
		return "_" + name
	}
	return name
}

// uniqueName returns the name with a hash added, which tells apart keys such as "web-1" and "web_1".
func (key groupKey) uniqueName() string {
	return fmt.Sprintf("%s_%08x", key.name(), crc32.ChecksumIEEE([]byte(key.fact+"\x00"+key.value)))
}
