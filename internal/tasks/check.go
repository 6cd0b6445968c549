package tasks

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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

// CheckNamed returns an error if a task that is asked for by name, as a scheduled job does, could be found for no host.
func (l *Library) CheckNamed(name string) error {
	ref := choose(slices.Concat(l.top.tasks...), []string{name})[0]
	_, err := l.load(ref)
	if err == nil || l.command == nil || strings.Contains(name, "/") {
		return err
	}
	// A classifier may assign it in any environment.
	envs, _ := l.folders.Names(filepath.Join(l.dir, "tasks"))
	if slices.ContainsFunc(envs, func(env string) bool {
		_, err := l.load(Ref{Env: env, Name: name})
		return err == nil
	}) {
		return nil
	}
	return err
}
