package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
)

// An Outage is a set of hosts that one run has left out of service.
type Outage struct {
	Run claims.Run
	// Hosts are those that are running now.
	Hosts []*roster.Host
	// Absent are the others, which are stopped or are not in this fleet.
	Absent []*claims.Host
	// Undo holds the steps that undo --drain, by the name of the host.
	Undo map[string][]string
}

// ReleaseSpec returns the run that checks the hosts and puts them back in service.
func (o Outage) ReleaseSpec() (*spec.Spec, error) {
	s := o.Run.Spec
	if s.Work.Command == nil {
		return nil, fmt.Errorf("the hooks of run %s are not on record; put its hosts back by hand, and add --force",
			o.Run.ID)
	}
	s.Work.Release = true
	s.Target = target.Brief(roster.Names(o.Hosts))
	return &s, nil
}

// Identities returns the identity of each host, running or not.
func (o Outage) Identities() (ids []roster.Identity) {
	for _, h := range o.Hosts {
		ids = append(ids, h.Identity())
	}
	for _, h := range o.Absent {
		ids = append(ids, h.Identity)
	}
	return ids
}

// Outages returns the hosts of a target that are out of service, grouped by the run that left them.
// A host that is no longer in the fleet is selected by the name that it had. If the clouds show that
// an instance is gone, its record ends here.
func (f *Fleet) Outages(ctx context.Context, selector string) ([]Outage, error) {
	found, err := f.List(ctx, Query{Target: selector, Users: true, Whole: true, Quiet: true, ForWork: true})
	if err != nil {
		return nil, err
	}
	all, err := found.Inventory.Select("*", nil)
	if err != nil {
		return nil, err
	}
	d, err := f.claims.Read()
	if err != nil {
		return nil, err
	}
	running, stopped := byIdentity(found.Hosts), byIdentity(found.Stopped)
	inFleet := byIdentity(slices.Concat(all.Hosts, all.Stopped))
	matchesName := f.nameMatcher(selector)

	outages := map[string]*Outage{}
	outageOf := func(h *claims.Host) *Outage {
		if outages[h.Run] == nil {
			outages[h.Run] = &Outage{Run: *d.Runs[h.Run], Undo: map[string][]string{}}
		}
		if h.Changes != nil {
			outages[h.Run].Undo[h.Name] = h.Changes.Undoing()
		}
		return outages[h.Run]
	}
	var absent []*claims.Host
	for _, record := range d.Hosts {
		run := d.Runs[record.Run]
		switch h := running[record.Identity]; {
		case h != nil && (record.Address == "" || journal.MemberOf(run.Spec.Access.On(h)).Address == record.Address):
			outage := outageOf(record)
			outage.Hosts = append(outage.Hosts, h)
		case h != nil, stopped[record.Identity] != nil:
			absent = append(absent, record)
		case !matchesName(record.Name, run):
		case inFleet[record.Identity] == nil:
			absent = append(absent, record)
		case inFleet[record.Identity].Name != record.Name:
			f.alert(fmt.Sprintf("the %s that is out of service is now named %s; to put it back, run: roster release %s",
				record.Name, inFleet[record.Identity].Name, inFleet[record.Identity].LastingName()))
		}
	}
	if len(found.Hosts)+len(absent) == 0 && selector != "@"+drainedGroup {
		return nil, found.NoMatch()
	}
	for _, record := range f.dropGone(ctx, d, absent, "") {
		outage := outageOf(record)
		outage.Absent = append(outage.Absent, record)
	}
	var sorted []Outage
	for _, id := range slices.Sorted(maps.Keys(outages)) {
		sorted = append(sorted, *outages[id])
	}
	return sorted, nil
}

// nameMatcher returns a function that reports whether a target selects a host that is not in the fleet.
// Only its name is known. A pattern selects it only if this fleet's run left it, since it may be another fleet's.
func (f *Fleet) nameMatcher(selector string) func(name string, run *claims.Run) bool {
	t, _ := target.Parse(selector) // List has parsed it
	matches, err := f.options.Config.Matcher(selector)
	onlyNames := err == nil && len(t.Facts)+len(t.Groups) == 0
	return func(name string, run *claims.Run) bool {
		selected := selector == "@"+drainedGroup || onlyNames && matches(&roster.Host{Name: name, BareName: name})
		return selector == name || selected && f.claims.IsOwn(run)
	}
}

func byIdentity(hosts []*roster.Host) map[roster.Identity]*roster.Host {
	index := make(map[roster.Identity]*roster.Host, len(hosts))
	for _, h := range hosts {
		index[h.Identity()] = h
	}
	return index
}
