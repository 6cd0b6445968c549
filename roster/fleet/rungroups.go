package fleet

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/errs"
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
		if name == drainedGroup && !f.hasOwnGroup(name) {
			var err error
			if groups[name], err = f.readDrained(); err != nil {
				return nil, errs.OfKind(ErrTarget, err)
			}
		}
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
			return nil, errs.OfKind(ErrNoMatch, errors.New("@failed, @lost and @ok need an earlier run, put, get or apply "+
				"of yours with this config, and none is on record"))
		case err != nil:
			return nil, errs.OfKind(ErrTarget, err)
		}
	}
	return groups, nil
}

// drainedGroup is the name of the built-in group of the hosts that are out of service.
const drainedGroup = "drained"

func (f *Fleet) readDrained() (g journal.Group, _ error) {
	d, err := f.claims.Read()
	if err != nil {
		return g, err
	}
	names := map[roster.Identity]string{}
	for _, h := range d.Hosts {
		if !h.Working {
			names[h.Identity] = h.Name
			g.Names = append(g.Names, h.Name)
		}
	}
	g.Find = func(h *roster.Host) string { return names[h.Identity()] }
	return g, nil
}

// hasOwnGroup reports whether the config or the roster file defines a group.
// Such a group overrides the built-in @ok or @drained.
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
	return slices.AppendSeq([]string{"failed", "lost", "ok", drainedGroup}, maps.Keys(g))
}
