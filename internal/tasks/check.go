package tasks

import (
	"os/exec"
	"slices"
)

// Check reads every task, and looks for all that the tops and the tasks name. It needs no host, so it renders no template.
func (l *Library) Check() (files int, _ []error) {
	files, errs := l.EachYAML("tasks", func(path string) error {
		steps, err := readTask(path)
		for _, s := range steps {
			if err == nil && s.source != "" && !l.HasSource(s.source) {
				err = s.origin.Errorf("no folder in files/ has the source %s", s.source)
			}
		}
		return err
	})
	for _, ref := range unique(slices.Concat(l.top.tasks...)) {
		if _, err := l.load(ref); err != nil && !slices.ContainsFunc(errs, func(e error) bool { return e.Error() == err.Error() }) {
			errs = append(errs, err)
		}
	}
	if l.command != nil {
		if _, err := exec.LookPath(l.command[0]); err != nil {
			errs = append(errs, l.origin.Errorf("%w", err))
		}
	}
	return files, errs
}
