package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/feature/classifier"
	"github.com/cloudroster/roster/roster"
)

// ErrNothingToApply means that no selected host has a task with a step in it.
var ErrNothingToApply = errors.New("none of the hosts has a task with any step, so nothing was applied; see roster tasks")

// Review reports a mistake that shows with no login, so that no host is touched. [Library.Apply] finds the same
// mistakes in the tasks that a classifier or a host's own facts choose.
func (l *Library) Review(hosts []*roster.Host, o ApplyOptions) error {
	if err := l.CheckTop(o.Tasks); err != nil || l.classifier.HasCommand() {
		return err
	}
	var refs []Ref
	undecided := false
	for _, h := range hosts {
		assigned := l.assign(l.Known(h, classifier.Answer{}))
		refs = unique(append(refs, choose(assigned.Tasks, o.Tasks)...))
		undecided = undecided || len(assigned.Undecided) > 0
	}
	if len(refs) == 0 && !undecided {
		return ErrNothingToApply
	}
	for _, ref := range refs {
		t, _ := l.load(ref) // a missing or broken task fails only the hosts that have it
		for _, s := range t.steps {
			if err := l.checkWatched(s); err != nil {
				return err
			}
			// A template may leave a command out on some hosts.
			if err := o.checkCommand(s, s.run); err != nil && !s.template {
				return err
			}
		}
	}
	return nil
}

// CheckTop returns an error if no tasks are named, and nothing could assign any.
func (l *Library) CheckTop(named []string) error {
	if len(named) > 0 || l.hasTop || l.classifier.HasCommand() {
		return nil
	}
	return fmt.Errorf("there is no top.yaml in %s, so no host has any task; write one, or name the tasks to apply", l.dir)
}

func (o ApplyOptions) checkCommand(s *step, command string) error {
	if o.CheckCommand == nil || o.Check {
		return nil
	}
	if err := o.CheckCommand(command); err != nil {
		return s.origin.Errorf("%w", err)
	}
	return nil
}

// checkWatched refuses a path in when_changed that no step of any task writes. The handler would never run for it.
func (l *Library) checkWatched(handler *step) error {
	for _, watched := range handler.whenChanged {
		writers, err := l.fileSteps()
		if slices.ContainsFunc(writers, func(s *step) bool { return l.mayWrite(s, watched) }) {
			continue
		}
		if err != nil { // the step that writes it may be in that task
			return err
		}
		return handler.origin.Errorf(
			"when_changed names %s, which no file step writes, so this step would never run for it",
			watched,
		)
	}
	return nil
}

// mayWrite reports whether a file step writes something at or beneath a path, on any host.
func (l *Library) mayWrite(s *step, watched string) bool {
	if isWithin(s.file, watched) {
		return true
	}
	return s.source != "" && isWithin(watched, s.file) && l.HasSource(s.source+"/"+strings.TrimPrefix(watched, s.file))
}

// readFileSteps returns the steps that it could read, even with an error.
func (l *Library) readFileSteps() (all []*step, _ error) {
	_, errs := l.EachFile("tasks", []string{".yaml", ".yml"}, func(path string) error {
		steps, err := l.tasks.Get(path, func() ([]*step, error) { return readTask(path) })
		for _, s := range steps {
			if s.file != "" {
				all = append(all, s)
			}
		}
		return err
	})
	return all, cmp.Or(errs...)
}
