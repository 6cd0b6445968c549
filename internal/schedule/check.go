package schedule

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/cloudroster/roster/internal/natural"
	"github.com/cloudroster/roster/internal/tasks"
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

// checkHooks catches a path that is right for the folder in which it was typed, and would fail only on the night.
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
