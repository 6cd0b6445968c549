package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// CheckJobs returns an error for each task or hook that a job names and that is missing.
func (s *Scheduler) CheckJobs(library *tasks.Library) (errs []error) {
	jobs := s.jobs.all()
	slices.SortFunc(jobs, func(a, b *Job) int { return natural.Compare(a.id(), b.id()) })
	for _, j := range jobs {
		results := []error{j.CheckHooks(), j.CheckCommand()}
		if j.applies() {
			results = append(results, library.CheckTop(j.tasks()))
		}
		for _, name := range j.tasks() {
			results = append(results, library.CheckNamed(name))
		}
		for _, err := range results {
			if err != nil {
				errs = append(errs, fmt.Errorf("job %s of %s: %w", j.Name, cmp.Or(j.Folder, j.Spec.Target), err))
			}
		}
	}
	return errs
}

// Rules returns the targets of the jobs under "schedules" in the config. See [fleet.Query].
func (s *Scheduler) Rules() (rules []roster.Rule) {
	for _, j := range s.jobs.byTarget {
		rules = append(rules, j.Rule())
	}
	return rules
}

// Drains reports whether any job has drain.
func (s *Scheduler) Drains() bool {
	return slices.ContainsFunc(s.jobs.all(), func(j *Job) bool { return j.Spec.Rollout.Drain })
}

// checkRunnable refuses a job whose target, or whose top file, has an exclusion that looks mistyped.
// The job would otherwise run on the hosts that were meant to be excluded.
// It also refuses a rollout whose command reboots the host, because the rollout would not wait for that reboot.
func (s *Scheduler) checkRunnable(found *fleet.Found, j *Job) error {
	var rules []roster.Rule
	if j.Folder == "" {
		rules = append(rules, j.Rule())
	}
	var topErr error
	if j.applies() {
		// If the library cannot be opened, the job still starts, so that the error is recorded as each host's result.
		if library, err := s.library(); err == nil {
			rules = append(rules, library.Rules(j.tasks())...)
			topErr = library.CheckTop(j.tasks())
		}
	}
	if err := cmp.Or(topErr, found.Check(rules...), j.CheckCommand()); err != nil {
		return fmt.Errorf("job %s does not run: %w", j.Name, err)
	}
	return nil
}

// checkRequired returns an error if the job has require_all, and a host that its target names is not running.
func (j *Job) checkRequired(inventory *roster.Inventory) error {
	if !j.RequireAll || j.Folder != "" { // a job in a host's folder has only that host
		return nil
	}
	selection, err := inventory.Select(j.Spec.Target, nil)
	if err != nil || len(selection.Unmatched) == 0 {
		return err
	}
	return fmt.Errorf("it has require_all, and %s is not running", target.Brief(selection.Unmatched))
}

// warnOfMissingTasks warns of the first of a job's tasks that does not exist.
// That is not an error, because the user may write the task after adding the job.
func (s *Scheduler) warnOfMissingTasks(j *Job) {
	if len(j.tasks()) == 0 {
		return
	}
	library, err := s.library()
	if err != nil {
		s.Log.Warn(err.Error())
		return
	}
	for _, name := range j.tasks() {
		if err := library.CheckNamed(name); err != nil {
			s.Log.Warn(err.Error())
			return
		}
	}
}
