package schedule

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// Add saves a job for each host of a target, in place of any of its name, and returns those hosts.
func (s *Scheduler) Add(ctx context.Context, selector string, j *Job) ([]*roster.Host, error) {
	if err := cmp.Or(s.checkHooks(j), j.Spec.Rollout.CheckCommand(j.command())); err != nil {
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
			return nil, noHostError(fmt.Sprintf("%s: %s, so the job was saved for no host", h.Name, h.Problem))
		}
	}
	s.warnOfMissingTasks(j)
	if j.Spec.Rollout.InWaves() { // they may be by a fact that no host has
		if _, err := s.Fleet.Plan(ctx, hosts, (&fleet.Prepared{Spec: &j.Spec}).Rollout(hosts, nil)); err != nil {
			return nil, err
		}
	}
	t, _ := target.Parse(selector) // it has just selected hosts
	literals := target.NewWords(t.Literals)
	folders := make([]string, len(hosts))
	for i, h := range hosts {
		folders[i] = s.folderFor(h, literals)
	}
	return hosts, s.addTo(ctx, folders, j)
}

// folderFor chooses where to save a host's new job. A job under the bare name also reaches
// any twin, so NAME-ID is used if the instance was asked for by id or a twin could be out of sight.
func (s *Scheduler) folderFor(h *roster.Host, asked *target.Words) string {
	byID := func(word string) bool { return word != h.BareName }
	own := s.foldersOf(h)
	switch {
	case slices.ContainsFunc(own, byID):
		return own[len(own)-1] // the most specific folder, so that the new job replaces one of its name
	case s.SomeProviders, slices.ContainsFunc(asked.Meaning(h), byID):
		return h.Key()
	}
	return h.Name
}

// addTo saves j in each folder, in place of any job of its name, and starts its clock.
func (s *Scheduler) addTo(ctx context.Context, folders []string, j *Job) error {
	err := s.edit(ctx, folders, func(jobs *yaml.Node) {
		if i := keyIndex(jobs, j.Name); i >= 0 {
			jobs.Content[i+1] = j.node()
		} else {
			jobs.Content = append(jobs.Content, yamlfile.Node(j.Name), j.node())
		}
	})
	if err != nil {
		return err
	}
	return s.withClocks(ctx, func(c *clocks) error {
		now := s.Now() // the same for all, so that they fall due together
		for _, folder := range folders {
			c.start((&Job{Folder: folder, Name: j.Name}).id(), now)
		}
		return nil
	})
}
