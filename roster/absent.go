package roster

import (
	"slices"

	"github.com/cloudroster/roster/internal/base/target"
)

// absent returns one host for each name that the target spells out and that no running host has.
// The rest of the target still applies: "w1,w3 and not w3" does not miss w3.
func (inv *Inventory) absent(sel *Selection, filters Filters) (hosts []*Host) {
	missing := unanswered(sel.target.Named, inv.hosts)
	words := target.NewWords(missing)
	reported := map[string]bool{}
	for _, h := range sel.Stopped {
		meanings := words.Meaning(h)
		if slices.ContainsFunc(meanings, func(word string) bool { return !reported[word] }) {
			hosts = append(hosts, h)
		}
		for _, word := range meanings {
			reported[word] = true
		}
	}
	for _, name := range unanswered(missing, inv.stopped) {
		h := absentHost(name, "no instance or machine has that name")
		if !reported[name] && sel.target.Decide(unlisted{subject{h, filters}}, inv.rules.groupTarget) != target.Never {
			hosts = append(hosts, h)
		}
		reported[name] = true
	}
	return hosts
}

func absentHost(name, why string) *Host {
	return &Host{Name: name, BareName: name, Problem: why, Absent: true}
}

// An unlisted subject is a host of which only the name is known.
type unlisted struct{ subject }

func (unlisted) FactPending(name string) bool { return name != "name" }
func (unlisted) GrainPending([]string) bool   { return true }

// Present returns the hosts that are not Absent.
func Present(hosts []*Host) []*Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *Host) bool { return h.Absent })
}
