package journal

import (
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/store/state"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A Group is the hosts of a recorded run that had one kind of outcome.
type Group struct {
	// Names are those that the hosts had at the time.
	Names []string

	byIdentity map[roster.Identity]string
	byOldKey   state.OldKeys[string]
}

// Find returns the name under which a host is in the group, or "" if it is not.
func (g Group) Find(h *roster.Host) string {
	if names := g.byOldKey.Of(h); len(names) > 0 {
		return names[0]
	}
	return g.byIdentity[h.Identity()]
}

// ParseGroup splits a group's name, such as "ok" or "failed:RUN", into its kind and its run. It reports false for any other name.
func ParseGroup(name string) (kind, run string, ok bool) {
	kind, run, named := strings.Cut(name, ":")
	if !named {
		run = Last
	}
	return kind, run, target.IsRunGroup(kind) || kind == "ok"
}

// Group returns a run's hosts that are "ok", "lost", or "failed", which is all the others.
func (s Store) Group(kind, word string) (g Group, err error) {
	if last, _ := s.readLast(); word == Last && last.Version == 1 && kind != "ok" {
		g.Names = map[string][]string{"failed": last.Failed, "lost": last.Lost}[kind]
		for _, key := range g.Names {
			g.byOldKey.Add(key, key)
		}
		return g, nil
	}
	id, err := s.Find(word)
	if err != nil {
		return g, err
	}
	run, err := s.Read(id)
	if err != nil {
		return g, err
	}
	g.byIdentity = map[roster.Identity]string{}
	for i, e := range run.Entries {
		if status := e.Status(); string(status) == kind || kind == "failed" && status != sshrun.OK && status != sshrun.Lost {
			g.Names, g.byIdentity[run.Hosts[i].Identity] = append(g.Names, run.Hosts[i].Name), run.Hosts[i].Name
		}
	}
	return g, nil
}
