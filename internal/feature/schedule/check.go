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
	for _, j := range slices.SortedFunc(slices.Values(s.all()), func(a, b *Job) int { return natural.Compare(a.id(), b.id()) }) {
		found := []error{s.checkHooks(j), j.Spec.Rollout.CheckCommand(j.command())}
		if j.applies() {
			found = append(found, library.CheckTop(j.tasks()))
		}
		for _, name := range j.tasks() {
			found = append(found, library.CheckNamed(name))
		}
		for _, err := range found {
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
		if m := relativeProgram.FindStringSubmatch(settings[key]); m != nil {
			if _, err := os.Stat(filepath.Join(s.Config.Dir, m[1])); err != nil {
				return fmt.Errorf("%s: a job's hooks run in %s, and there is no %s there", key, s.Config.Dir, m[1])
			}
		}
	}
	return nil
}

// Rules returns those that decide which hosts get a job from the config's schedules. See [fleet.Query].
func (s *Scheduler) Rules() (rules []roster.Rule) {
	for _, j := range s.byTarget {
		rules = append(rules, j.rule())
	}
	return rules
}

func (j *Job) rule() roster.Rule {
	return roster.Rule{Target: roster.Setting[string]{Value: j.Target, Origin: j.targetOrigin}}
}

// checkRunnable refuses a job whose target, or whose top file, has an exclusion that looks mistyped.
// That would give the job to the very hosts that were to be spared. It also refuses a plain reboot in a rollout.
func (s *Scheduler) checkRunnable(found *fleet.Found, j *Job) error {
	var rules []roster.Rule
	if j.Target != "" {
		rules = append(rules, j.rule())
	}
	var topErr error
	if j.applies() {
		// A library that cannot be opened fails each of the job's hosts, which is then recorded.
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

// warnOfMissingTasks only warns, since a task may be written after its job.
func (s *Scheduler) warnOfMissingTasks(j *Job) {
	if len(j.tasks()) == 0 {
		return
	}
	library, err := tasks.Open(s.Config)
	for i := 0; i < len(j.tasks()) && err == nil; i++ {
		err = library.CheckNamed(j.tasks()[i])
	}
	if err != nil {
		s.Log.Warn(err.Error())
	}
}
