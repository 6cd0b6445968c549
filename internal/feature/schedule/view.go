package schedule

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A View is what a target selects among the hosts, and among the folders of hosts that have left the fleet.
type View struct {
	*Scheduler
	found    *fleet.Found
	all      []*roster.Host
	departed []string
}

// View lists the whole fleet, and selects from it. If required, selecting nothing is an error.
func (s *Scheduler) View(ctx context.Context, selector string, required bool) (*View, error) {
	found, err := s.Fleet.List(ctx, fleet.Query{Target: selector, Whole: true, Quiet: true})
	if err != nil {
		return nil, err
	}
	all, err := found.Inventory.Select("*", nil)
	if err != nil {
		return nil, err
	}
	v := &View{Scheduler: s, found: found, all: all.Hosts}
	// Only the name is known of a host that has left the fleet, so only a target made of names can select it.
	if t, _ := target.Parse(selector); len(t.Facts)+len(t.Groups) == 0 && !s.SomeProviders {
		matches, _ := s.Config.Matcher(selector)
		v.departed = slices.DeleteFunc(s.departed(v.all), func(name string) bool { return !matches(&roster.Host{Name: name, BareName: name}) })
	}
	if required && len(found.Hosts)+len(v.departed) == 0 {
		return nil, found.NoMatch()
	}
	return v, nil
}

// Remove deletes a job from the selected hosts, and returns the folders that held it.
// It refuses a folder that a duplicate outside the selection shares.
func (v *View) Remove(ctx context.Context, job string) ([]string, error) {
	chosen := map[*roster.Host]bool{}
	folders := slices.Clone(v.departed)
	for _, h := range v.found.Hosts {
		chosen[h] = true
		folders = append(folders, v.foldersOf(h)...)
	}
	holding := map[string]bool{}
	for _, folder := range folders {
		if err := v.broken[folder]; err != nil {
			return nil, err
		}
		if slices.ContainsFunc(v.folders[folder], func(j *Job) bool { return j.Name == job }) {
			holding[folder] = true
		}
	}
	for _, h := range v.all {
		if holding[h.SharedName()] && !chosen[h] {
			return nil, fmt.Errorf("%s is saved under the name %s, which %s shares; use that name as the target", job, h.BareName, h.Name)
		}
	}
	if len(holding) == 0 {
		return nil, noHostError(fmt.Sprintf("no selected host has a job %q of its own; jobs under schedules are removed in the config", job))
	}
	for _, h := range v.found.Hosts {
		if v.readLast(h, &Job{Name: job}).Drained {
			v.alert(fmt.Sprintf("%s has left %s drained, and will now never put it back", job, h.Name))
		}
		if v.SomeProviders && h.Instance != nil && holding[h.SharedName()] {
			return nil, fmt.Errorf("%s is saved under the name %s, which a host of another provider may share; remove it without --provider", job, h.BareName)
		}
		if slices.ContainsFunc(v.matching(h), func(i int) bool { return v.byTarget[i].Name == job }) {
			v.Log.Warn(fmt.Sprintf("%s still has the job %s of the config's schedules", h.Name, job))
		}
	}
	folders = slices.Collect(maps.Keys(holding))
	return folders, v.removeFrom(ctx, folders, job)
}
