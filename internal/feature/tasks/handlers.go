package tasks

import (
	"slices"

	"github.com/cloudroster/roster/internal/store/record"
)

// A handler is a step with when_changed, such as "reload nginx", in the task that has it.
type handler struct {
	task Ref
	step *step
}

// A marker says that a handler is pending: a file has changed, and the handler has not passed since.
type marker struct {
	record.Header
	Task string `json:"task"`
	// Files are the paths whose change called for the handler.
	Files []string `json:"files"`
	// Watch is the step's watchID, and Command a digest of its command. The task may be edited before the next apply.
	Watch   string `json:"watch"`
	Command string `json:"command,omitempty"`

	// token is the name of the marker's file on the host.
	token string
	// handlers are those that the marker stands for and that have yet to pass.
	handlers []*step
}

// FormatVersion implements record.Record.
func (*marker) FormatVersion() int { return 1 }

func (h handler) marker(file string) *marker {
	return &marker{
		Task: h.task.String(), Files: []string{file}, Watch: h.step.watchID, Command: record.Key(h.step.run),
		handlers: []*step{h.step},
	}
}

// handlersOf returns the handlers of some tasks.
func (l *Library) handlersOf(tasks []Ref) (handlers []handler) {
	for _, ref := range tasks {
		t, _ := l.load(ref) // a broken task is reported when it is applied
		for _, s := range t.steps {
			if s.watchID != "" && !slices.ContainsFunc(handlers, func(h handler) bool { return h.step == s }) {
				handlers = append(handlers, handler{t.Ref, s})
			}
		}
	}
	return handlers
}

// find returns the handlers that a marker stands for, though its task may have been edited or renamed since.
// Where that is not clear it returns each candidate, because a reload too many is better than one too few.
func (m *marker) find(handlers []handler) (found []*step) {
	sameTask := func(h handler) bool { return h.task.String() == m.Task }
	sameCommand := func(h handler) bool { return record.Key(h.step.run) == m.Command }
	watches := func(h handler) bool { return slices.ContainsFunc(m.Files, h.step.watches) }
	for _, matches := range []func(handler) bool{
		func(h handler) bool { return sameTask(h) && sameCommand(h) && watches(h) },
		func(h handler) bool { return sameTask(h) && h.step.watchID == m.Watch },
		func(h handler) bool { return sameTask(h) && (watches(h) || sameCommand(h)) },
		func(h handler) bool { return sameCommand(h) && watches(h) },
	} {
		for _, h := range handlers {
			if matches(h) {
				found = append(found, h.step)
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}
