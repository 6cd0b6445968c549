package journal

import (
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A Group is the hosts of a recorded run that had one kind of outcome.
type Group struct {
	// Names are those that the hosts had at the time.
	Names []string
	// Find returns the name under which a host is in the group, or "" if it is not.
	Find func(*roster.Host) string
}

// ParseGroup splits a group's name, such as "ok" or "failed:RUN", into its kind and its run.
// It reports false for any other name.
func ParseGroup(name string) (kind, run string, ok bool) {
	kind, run, named := strings.Cut(name, ":")
	if !named {
		run = Last
	}
	return kind, run, target.IsRunGroup(kind) || kind == "ok"
}

// Group returns a run's hosts that are "ok", "lost", or "failed", which is all the others.
func (s Runs) Group(kind, word string) (g Group, err error) {
	if last, _ := s.Last.Get(); word == Last && last.Groups != nil && kind != "ok" {
		return last.Groups[kind], nil
	}
	id, err := s.Find(word)
	if err != nil {
		return g, err
	}
	run, err := s.Read(id)
	if err != nil {
		return g, err
	}
	names := map[roster.Identity]string{}
	g.Find = func(h *roster.Host) string { return names[h.Identity()] }
	for i, e := range run.Entries {
		if status := e.Status(); string(status) == kind || kind == "failed" && status != sshrun.OK && status != sshrun.Lost {
			g.Names = append(g.Names, run.Hosts[i].Name)
			names[run.Hosts[i].Identity] = run.Hosts[i].Name
		}
	}
	return g, nil
}
