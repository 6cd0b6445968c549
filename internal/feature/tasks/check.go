package tasks

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// Check reads every task, and looks for all that the tops and the tasks name.
// It needs no host, so it renders no template.
func (l *Library) Check() (files int, _ []error) {
	files, errs := l.EachFile("tasks", []string{".yaml", ".yml"}, func(path string) error {
		steps, err := readTask(path)
		for _, s := range steps {
			if err == nil && s.source != "" && !l.HasSource(s.source) {
				err = s.origin.Errorf("no folder in files/ has the source %s", s.source)
			}
			err = cmp.Or(err, l.checkWatched(s))
		}
		return err
	})
	for _, ref := range unique(l.topTasks()) {
		if _, err := l.load(ref); err != nil && !slices.ContainsFunc(errs, func(e error) bool { return e.Error() == err.Error() }) {
			errs = append(errs, err)
		}
	}
	if err := l.classifier.Check(); err != nil {
		errs = append(errs, err)
	}
	return files, errs
}

// CheckNamed returns an error if a task that is asked for by name, as a scheduled job does, could be found for no host.
func (l *Library) CheckNamed(name string) error {
	ref := choose(l.topTasks(), []string{name})[0]
	_, err := l.load(ref)
	if err == nil || !l.classifier.HasCommand() || strings.Contains(name, "/") {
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
