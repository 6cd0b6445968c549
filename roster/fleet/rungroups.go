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

// runGroups holds the built-in groups that a target names, such as @failed and @ok:RUN,
// each with the hosts that the run's journal puts in it.
type runGroups map[string]journal.Group

// readRunGroups reads the built-in groups that a target names. It reads no other journals.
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
		// A missing run is an error. If it counted as an empty group, "not @failed" would select the whole fleet.
		missing := errors.Is(err, journal.ErrNoRun) || errors.Is(err, fs.ErrNotExist)
		meansLastRun := name == kind
		switch {
		case missing && meansLastRun:
			return nil, ofKind(ErrNoMatch, errors.New("@failed, @lost and @ok need an earlier run, put, get or apply "+
				"with this config, and none is on record"))
		case err != nil:
			return nil, ofKind(ErrTarget, err)
		}
	}
	return groups, nil
}

// hasOwnGroup reports whether the config or the roster file defines a group. Such a group overrides the built-in @ok.
func (f *Fleet) hasOwnGroup(name string) bool {
	isGroup := func(g roster.Group) bool { return g.Name == name }
	isKeyedGroup := func(g roster.KeyedGroup) bool { return g.Name == name || g.Parent == name }
	isMember := func(e *roster.Entry) bool { return slices.Contains(e.Groups, name) }
	return slices.ContainsFunc(f.options.Config.Groups, isGroup) ||
		slices.ContainsFunc(f.options.Config.KeyedGroups, isKeyedGroup) ||
		slices.ContainsFunc(f.options.Entries, isMember)
}

func (g runGroups) filters() roster.Filters {
	filters := roster.Filters{}
	for name, hosts := range g {
		filters[name] = func(h *roster.Host) bool { return hosts.Find(h) != "" }
	}
	return filters
}

// names returns the names of the built-in groups, for [roster.Config.CheckTarget].
func (g runGroups) names() []string {
	return slices.AppendSeq([]string{"failed", "lost", "ok"}, maps.Keys(g))
}
