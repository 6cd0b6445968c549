package journal

import (
	"fmt"
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A Group is the hosts of a recorded run that had one kind of outcome.
type Group struct {
	// Names are the names that the hosts had at the time of the run.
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

// Group returns the hosts of one kind in a run. The kind is "ok", "lost", or "failed" for every other status.
// The run is given as for [Runs.Find].
func (s Runs) Group(kind, ref string) (g Group, err error) {
	// The last run of a release that kept no journal has only its "failed" and "lost" hosts on record.
	if last, _ := s.Last.Get(); ref == Last && last.Groups != nil && kind != "ok" {
		return last.Groups[kind], nil
	}
	id, err := s.Find(ref)
	if err != nil {
		return g, err
	}
	run, err := s.Read(id)
	if err != nil {
		return g, err
	}
	// The hosts that a run has not reached yet would count as failed.
	if run.Running {
		return g, fmt.Errorf("@%s is not known until run %s has ended: %w", kind, id, ErrRunning)
	}
	names := map[roster.Identity]string{}
	g.Find = func(h *roster.Host) string { return names[h.Identity()] }
	for i, e := range run.Entries {
		if inGroup(kind, e.Status()) {
			member := run.Hosts[i]
			g.Names = append(g.Names, member.Name)
			names[member.Identity] = member.Name
		}
	}
	return g, nil
}

func inGroup(kind string, status sshrun.Status) bool {
	if kind == "failed" {
		return status != sshrun.OK && status != sshrun.Lost
	}
	return string(status) == kind
}
