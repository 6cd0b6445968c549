package schedule

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A View holds the hosts that a target selects, for listing or removing their jobs.
// A target can also select the folder of a host that has left the fleet.
type View struct {
	scheduler *Scheduler
	// found holds the selected hosts, and allHosts the whole fleet.
	found    *fleet.Found
	allHosts []*roster.Host
	// orphans are the selected folders that belong to no host in the fleet.
	orphans []string
}

// View lists the whole fleet, and selects from it. If required is set, selecting nothing is an error.
func (s *Scheduler) View(ctx context.Context, selector string, required bool) (*View, error) {
	found, err := s.Fleet.List(ctx, fleet.Query{Target: selector, Whole: true, Quiet: true})
	if err != nil {
		return nil, err
	}
	all, err := found.Inventory.Select("*", nil)
	if err != nil {
		return nil, err
	}
	if err := s.readClaims(); err != nil {
		return nil, err
	}
	s.Fleet.Claims().Refresh(s.claimed)
	orphans := s.selectOrphans(selector, all.Hosts)
	if required && len(found.Hosts)+len(orphans) == 0 {
		return nil, found.NoMatch()
	}
	return &View{scheduler: s, found: found, allHosts: all.Hosts, orphans: orphans}, nil
}

// selectOrphans returns the folders that match a valid target and belong to none of allHosts.
func (s *Scheduler) selectOrphans(selector string, allHosts []*roster.Host) []string {
	if s.SomeProviders {
		return nil // the folder's host may be in a provider that was not listed
	}
	if t, _ := target.Parse(selector); len(t.Facts)+len(t.Groups) > 0 {
		return nil // only the name is known of a host that has left the fleet
	}
	matches, _ := s.Config.Matcher(selector)
	return slices.DeleteFunc(s.jobs.orphanedFolders(allHosts), func(name string) bool {
		return !matches(&roster.Host{Name: name, BareName: name})
	})
}

// Broken is like [Scheduler.Broken].
func (v *View) Broken() error { return v.scheduler.Broken() }

// Remove deletes a job from the selected hosts, and returns the folders that held it.
// It refuses if an instance with a duplicate name shares one of those folders and is not selected.
func (v *View) Remove(ctx context.Context, job string) ([]string, error) {
	s := v.scheduler
	holdsJob, err := v.foldersWithJob(job)
	if err != nil {
		return nil, err
	}
	selected := map[*roster.Host]bool{}
	for _, h := range v.found.Hosts {
		selected[h] = true
	}
	for _, h := range v.allHosts {
		if holdsJob[h.SharedName()] && !selected[h] {
			return nil, fmt.Errorf("%s is saved under the name %s, which %s shares; use that name as the target",
				job, h.BareName, h.Name)
		}
	}
	if len(holdsJob) == 0 {
		return nil, errs.Reword(fleet.ErrNoMatch, "no selected host has a job %q of its own; "+
			"jobs under schedules are removed in the config", job)
	}
	for _, h := range v.found.Hosts {
		if s.outageBy(h, job).Drained {
			s.alert(fmt.Sprintf("%s has left %s drained; to put it back, run: %s", job, h.Name, s.command("release", h.Name)))
		}
		if s.SomeProviders && h.Instance != nil && holdsJob[h.SharedName()] {
			return nil, fmt.Errorf("%s is saved under the name %s, which a host of another provider may share; "+
				"remove it without --provider", job, h.BareName)
		}
		if containsJob(s.jobs.targeting(h), job) {
			s.Log.Warn(fmt.Sprintf("%s still has the job %s of the config's schedules", h.Name, job))
		}
	}
	folders := slices.Collect(maps.Keys(holdsJob))
	return folders, s.removeFrom(ctx, folders, job)
}

// foldersWithJob returns the set of selected folders that hold a job. It fails if any selected folder is broken.
func (v *View) foldersWithJob(job string) (map[string]bool, error) {
	jobs := v.scheduler.jobs
	folders := slices.Clone(v.orphans)
	for _, h := range v.found.Hosts {
		folders = append(folders, jobs.foldersOf(h)...)
		for _, j := range jobs.byInstance[h.InstanceID()] {
			if j.Name == job {
				folders = append(folders, j.Folder)
			}
		}
	}
	holdsJob := map[string]bool{}
	for _, folder := range folders {
		if err := jobs.broken[folder]; err != nil {
			return nil, err
		}
		if containsJob(jobs.byFolder[folder], job) {
			holdsJob[folder] = true
		}
	}
	return holdsJob, nil
}
