package schedule

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// Add saves a job for each host of a target, and returns those hosts. It replaces any job of the same name.
func (s *Scheduler) Add(ctx context.Context, selector string, j *Job) ([]*roster.Host, error) {
	j.Spec.Dir = s.Config.Dir
	if err := cmp.Or(j.CheckHooks(), j.CheckCommand()); err != nil {
		return nil, err
	}
	found, err := s.Fleet.List(ctx, fleet.Query{Target: selector, Users: true, ForWork: true})
	if err != nil {
		return nil, err
	}
	hosts, err := found.ForLogin()
	if err != nil {
		return nil, err
	}
	for _, h := range found.Absent {
		if h.Instance == nil { // a stopped instance gets the job, for when it runs again
			return nil, errs.Reword(fleet.ErrNoMatch, "%s: %s, so the job was saved for no host", h.Name, h.Problem)
		}
	}
	s.warnOfMissingTasks(j)
	// Plan the waves now, to catch a mistake such as batch_by with a fact that no host has.
	if j.Spec.Rollout.InWaves() {
		prepared := &fleet.Prepared{Spec: &j.Spec}
		if _, err := s.Fleet.Plan(ctx, hosts, prepared.Rollout(hosts, nil)); err != nil {
			return nil, err
		}
	}
	t, _ := target.Parse(selector) // Fleet.List has already parsed it
	literals := target.NewWords(t.Literals)
	// What @failed and age select changes by itself, so such a target is not saved, and the job stays with each instance.
	_, err = s.Config.Matcher(selector)
	canSaveTarget := err == nil && !t.TestsAge
	saved := map[string]*Job{}
	for _, h := range hosts {
		own := *j
		own.Instance = h.InstanceID()
		folder := h.Key()
		if canSaveTarget {
			own.Spec.Target = selector
			folder = s.folderFor(h, literals)
		}
		saved[folder] = &own
	}
	s.warnOfReplaced(saved)
	return hosts, s.addTo(ctx, saved, j.Name)
}

// warnOfReplaced says which jobs of the same name are replaced by jobs that do something else, or at another time.
func (s *Scheduler) warnOfReplaced(saved map[string]*Job) {
	folders := map[string][]string{} // by what their old job does
	for folder, j := range saved {
		for _, old := range s.jobs.byFolder[folder] {
			if old.Name == j.Name && (old.definition() != j.definition() || old.timing() != j.timing()) {
				was := fmt.Sprintf("%s (%s; %.200s)", j.Name, cmp.Or(old.Cron, "every "+old.Every), old.Spec.Work.Summary())
				folders[was] = append(folders[was], folder)
			}
		}
	}
	for _, was := range slices.Sorted(maps.Keys(folders)) {
		s.Log.Warn("replacing the job " + was + " of " + target.Brief(folders[was]))
	}
}

// folderFor chooses the folder in which to save a host's new job. The argument literals holds the names in the target.
//
// A job that is saved under the bare name also applies to every other instance with that name. So the folder is NAME-ID
// if the target named the instance by its id, or if --provider may be hiding an instance with the same name.
func (s *Scheduler) folderFor(h *roster.Host, literals *target.Words) string {
	hasID := func(name string) bool { return name != h.BareName }
	existing := s.jobs.foldersOf(h)
	switch {
	case slices.ContainsFunc(existing, hasID):
		// Use the most specific folder, so that no older job of the same name overrides the new one.
		return existing[len(existing)-1]
	case s.SomeProviders, slices.ContainsFunc(literals.Matching(h), hasID):
		return h.Key()
	}
	return h.Name
}

// addTo saves a job in each folder, replacing any job of the same name, and starts its clock.
func (s *Scheduler) addTo(ctx context.Context, saved map[string]*Job, name string) error {
	folders := slices.Collect(maps.Keys(saved))
	err := s.edit(ctx, folders, func(folder string, jobs *yaml.Node) {
		j := saved[folder]
		if i := keyIndex(jobs, j.Name); i >= 0 {
			jobs.Content[i+1] = j.encode()
		} else {
			jobs.Content = append(jobs.Content, yamlfile.Node(j.Name), j.encode())
		}
	})
	if err != nil {
		return err
	}
	return s.withClocks(ctx, func(clocks *jobClocks) error {
		clock := newJobClock(s.Now()) // the same for every folder, so that the hosts become due together
		for _, folder := range folders {
			clocks.Jobs[jobID(folder, name)] = clock
		}
		return nil
	})
}
