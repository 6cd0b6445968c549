package schedule

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// CheckJobs returns an error for each task or hook that a job names and that is missing.
func (s *Scheduler) CheckJobs(library *tasks.Library) (errs []error) {
	jobs := s.jobs.all()
	slices.SortFunc(jobs, func(a, b *Job) int { return natural.Compare(a.id(), b.id()) })
	for _, j := range jobs {
		results := []error{s.checkHooks(j), j.Spec.Rollout.CheckCommand(j.command())}
		if j.applies() {
			results = append(results, library.CheckTop(j.tasks()))
		}
		for _, name := range j.tasks() {
			results = append(results, library.CheckNamed(name))
		}
		for _, err := range results {
			if err != nil {
				errs = append(errs, fmt.Errorf("job %s of %s: %w", j.Name, cmp.Or(j.Folder, j.Target), err))
			}
		}
	}
	return errs
}

// relativeProgram matches the start of a command whose program is a plain relative path.
var relativeProgram = regexp.MustCompile(`^\s*([\w.-]+/[\w./-]+)(\s|$)`)

// checkHooks returns an error if a hook's relative path does not exist in the config folder, where
// hooks run. Otherwise the mistake would show only when the job first runs.
func (s *Scheduler) checkHooks(j *Job) error {
	settings := j.Spec.Rollout.Texts()
	for _, key := range []string{"before", "after"} {
		match := relativeProgram.FindStringSubmatch(settings[key])
		if match == nil {
			continue
		}
		program := match[1]
		if _, err := os.Stat(filepath.Join(s.Config.Dir, program)); err != nil {
			return fmt.Errorf("%s: a job's hooks run in %s, and there is no %s there", key, s.Config.Dir, program)
		}
	}
	return nil
}

// Rules returns the targets of the jobs under "schedules" in the config. See [fleet.Query].
func (s *Scheduler) Rules() (rules []roster.Rule) {
	for _, j := range s.jobs.byTarget {
		rules = append(rules, j.rule())
	}
	return rules
}

func (j *Job) rule() roster.Rule {
	return roster.Rule{Target: roster.Setting[string]{Value: j.Target, Origin: j.targetOrigin}}
}

// checkRunnable refuses a job whose target, or whose top file, has an exclusion that looks mistyped.
// The job would otherwise run on the hosts that were meant to be excluded.
// It also refuses a rollout whose command reboots the host, because the rollout would not wait for that reboot.
func (s *Scheduler) checkRunnable(found *fleet.Found, j *Job) error {
	var rules []roster.Rule
	if j.Target != "" {
		rules = append(rules, j.rule())
	}
	var topErr error
	if j.applies() {
		// If the library cannot be opened, the job still starts, so that the error is recorded as each host's result.
		if library, err := s.library(); err == nil {
			rules = append(rules, library.Rules(j.tasks())...)
			topErr = library.CheckTop(j.tasks())
		}
	}
	if err := cmp.Or(topErr, found.Check(rules...), j.Spec.Rollout.CheckCommand(j.command())); err != nil {
		return fmt.Errorf("job %s does not run: %w", j.Name, err)
	}
	return nil
}

// warnOfMissingTasks warns of the first of a job's tasks that does not exist.
// That is not an error, because the user may write the task after adding the job.
func (s *Scheduler) warnOfMissingTasks(j *Job) {
	if len(j.tasks()) == 0 {
		return
	}
	library, err := tasks.Open(s.Config)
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
