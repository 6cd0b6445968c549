package schedule

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/cloudroster/roster/internal/natural"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/internal/tasks"
	"github.com/cloudroster/roster/roster"
)

// CheckJobs returns an error for each task or hook that a job names and that is missing.
func (s *Scheduler) CheckJobs(library *tasks.Library) (errs []error) {
	for _, j := range slices.SortedFunc(slices.Values(s.all()), func(a, b *Job) int { return natural.Compare(a.id(), b.id()) }) {
		found := []error{s.checkHooks(j)}
		for _, name := range j.Tasks {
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
	for _, key := range []string{"before", "after"} {
		if m := relativeProgram.FindStringSubmatch(j.Rollout[key]); m != nil {
			if _, err := os.Stat(filepath.Join(s.Config.Dir, m[1])); err != nil {
				return fmt.Errorf("%s: a job's hooks run in %s, and there is no %s there", key, s.Config.Dir, m[1])
			}
		}
	}
	return nil
}

// checkTarget treats a job's target as "roster run" would. A mistake under "not" gives the job to the very hosts that were to be spared.
func (s *Scheduler) checkTarget(inventory *roster.Inventory, j *Job) error {
	if j.Target == "" {
		return nil
	}
	t, _ := target.Parse(j.Target) // it was checked when the jobs were read
	if len(t.Groups)+len(t.NegatedKeys(func(string) *target.Target { return nil })) == 0 {
		return nil
	}
	selection, err := inventory.SelectWith(j.Target, nil)
	if err == nil {
		for _, doubt := range selection.Doubts() {
			s.alert("job " + j.Name + ": " + doubt)
		}
		err = selection.CheckExclusions()
	}
	if err != nil {
		return fmt.Errorf("job %s does not run: %w", j.Name, err)
	}
	return nil
}

// warnOfMissingTasks only warns, since a task may be written after its job.
func (s *Scheduler) warnOfMissingTasks(j *Job) {
	if len(j.Tasks) == 0 {
		return
	}
	library, err := tasks.Open(s.Config)
	for i := 0; i < len(j.Tasks) && err == nil; i++ {
		err = library.CheckNamed(j.Tasks[i])
	}
	if err != nil {
		s.Log.Warn(err.Error())
	}
}
