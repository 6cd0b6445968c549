package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/feature/classifier"
	"github.com/cloudroster/roster/roster"
)

// ErrNothingToApply means that no selected host has a task with a step in it.
var ErrNothingToApply = errors.New("none of the hosts has a task with any step, so nothing was applied; see roster tasks")

// review looks for the mistakes that can be found without logging in, so that they are reported before any host is
// changed. apply finds the same mistakes later in tasks that depend on a classifier or a host's own facts.
func (l *Library) review(hosts []*roster.Host, o applyOptions) error {
	if err := l.CheckTop(o.Tasks); err != nil || l.classifier.HasCommand() {
		return err
	}
	var refs []Ref
	undecided := false
	for _, h := range hosts {
		assigned := l.assign(l.parameters.InventoryFacts(h, classifier.Answer{}))
		refs = unique(append(refs, selectTasks(assigned.Tasks, o.Tasks)...))
		undecided = undecided || len(assigned.Undecided) > 0
	}
	if len(refs) == 0 && !undecided {
		return ErrNothingToApply
	}
	for _, ref := range refs {
		t, _ := l.load(ref) // a missing or broken task fails only the hosts that have it
		for _, s := range t.steps {
			if err := l.checkWatchedPaths(s); err != nil {
				return err
			}
			// A template may omit the refused command on some hosts, so it is checked only after rendering.
			if err := o.checkCommand(s, s.run); err != nil && !s.template {
				return err
			}
		}
	}
	return nil
}

// CheckTop returns an error if no tasks are named, and there is no top file or classifier to assign any.
func (l *Library) CheckTop(named []string) error {
	if len(named) > 0 || l.hasTop || l.classifier.HasCommand() {
		return nil
	}
	return fmt.Errorf("there is no top.yaml in %s, so no host has any task; write one, or name the tasks to apply",
		l.dirs[len(l.dirs)-1])
}

func (o applyOptions) checkCommand(s *step, command string) error {
	if o.CheckCommand == nil || o.Check {
		return nil
	}
	if err := o.CheckCommand(command); err != nil {
		return s.origin.Errorf("%w", err)
	}
	return nil
}

// checkWatchedPaths refuses a path in when_changed that no step of any task writes. The handler would never run for it.
func (l *Library) checkWatchedPaths(handler *step) error {
	for _, watched := range handler.whenChanged {
		writers, err := l.allFileSteps()
		if slices.ContainsFunc(writers, func(s *step) bool { return l.mayWrite(s, watched) }) {
			continue
		}
		if err != nil { // the step that writes the path may be in the task that could not be read
			return err
		}
		return handler.origin.Errorf("when_changed names %s, which no file step writes, "+
			"so this step would never run for it", watched)
	}
	return nil
}

// mayWrite reports whether a file step writes something at or under a watched path, on any host.
func (l *Library) mayWrite(s *step, watched string) bool {
	if isWithin(s.file, watched) {
		return true
	}
	if s.source == "" || !isWithin(watched, s.file) {
		return false
	}
	// The step copies a folder, which may contain the watched path.
	return l.parameters.HasSource(s.source + "/" + strings.TrimPrefix(watched, s.file))
}

// readFileSteps returns the file steps of every task. After an error, it still returns the steps that it could read.
func (l *Library) readFileSteps() (all []*step, _ error) {
	_, errs := l.parameters.EachFile("tasks", yamlExtensions, func(root, name string) error {
		path := filepath.Join(root, name)
		steps, err := l.stepsOf(path)
		for _, s := range steps {
			if s.file != "" {
				all = append(all, s)
			}
		}
		return err
	})
	return all, cmp.Or(errs...)
}
