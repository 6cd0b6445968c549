package fleet

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
)

// runGroups are the built-in groups that a target names, such as @failed and
// @ok:RUN, each with the hosts that its run left in it.
type runGroups map[string]journal.Group

// readRunGroups reads only the runs that the target needs.
func (f *Fleet) readRunGroups(t *target.Target) (runGroups, error) {
	groups := runGroups{}
	for _, name := range t.Groups {
		kind, run, builtIn := journal.ParseGroup(name)
		if !builtIn || f.hasOwnGroup(name) {
			continue
		}
		runs, err := f.runs()
		if err != nil {
			return nil, err
		}
		groups[name], err = runs.Group(kind, run)
		// If no record counted as an empty one, "not @failed" would be the whole fleet.
		switch missing := errors.Is(err, journal.ErrNoRun) || errors.Is(err, fs.ErrNotExist); {
		case missing && name == kind:
			return nil, ofKind(ErrNoMatch, errors.New("@failed, @lost and @ok need an earlier run, put, get or apply with this config, and none is on record"))
		case err != nil:
			return nil, ofKind(ErrTarget, err)
		}
	}
	return groups, nil
}

// hasOwnGroup reports whether the config or the roster file defines a group. That wins over the built-in @ok.
func (f *Fleet) hasOwnGroup(name string) bool {
	c := f.options.Config
	return slices.ContainsFunc(c.Groups, func(g roster.Group) bool { return g.Name == name }) ||
		slices.ContainsFunc(c.KeyedGroups, func(g roster.KeyedGroup) bool { return g.Name == name || g.Parent == name }) ||
		slices.ContainsFunc(f.options.Entries, func(e *roster.Entry) bool { return slices.Contains(e.Groups, name) })
}

func (g runGroups) filters() roster.Filters {
	filters := roster.Filters{}
	for name, hosts := range g {
		filters[name] = func(h *roster.Host) bool { return hosts.Find(h) != "" }
	}
	return filters
}

// names returns the groups as CheckTarget takes them.
func (g runGroups) names() []string {
	return slices.AppendSeq([]string{"failed", "lost", "ok"}, maps.Keys(g))
}
