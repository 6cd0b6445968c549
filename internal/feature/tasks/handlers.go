package tasks

import (
	"slices"

	"github.com/cloudroster/roster/internal/store/record"
)

// A handler is a step with when_changed, such as "reload nginx", together with its task.
type handler struct {
	task Ref
	step *step
}

// A pendingRecord says that a handler is pending: a file that it watches has changed, and the handler
// has not succeeded since. Each record is stored in a file on the host.
type pendingRecord struct {
	record.Header
	Task string `json:"task"`
	// Files are the paths whose change triggered the handler.
	Files []string `json:"files"`
	// Watch is the step's handlerID, and Command is a digest of its command.
	// With both, the handler can be recognized even if its task is edited before the next apply.
	Watch   string `json:"watch"`
	Command string `json:"command,omitempty"`

	// fileName is the name of the record's file in pendingDir.
	fileName string
	// handlers are the steps that the record refers to, and that have not succeeded yet.
	handlers []*step
}

// FormatVersion implements record.Record.
func (*pendingRecord) FormatVersion() int { return 1 }

func newPendingRecord(h handler, changedFile string) *pendingRecord {
	return &pendingRecord{
		Task:     h.task.String(),
		Files:    []string{changedFile},
		Watch:    h.step.handlerID,
		Command:  record.Key(h.step.run),
		handlers: []*step{h.step},
	}
}

// handlersOf returns the handlers in the tasks, without repeats.
func (l *Library) handlersOf(tasks []Ref) (handlers []handler) {
	for _, ref := range tasks {
		t, _ := l.load(ref) // a broken task is reported when it is applied
		for _, s := range t.steps {
			if s.isHandler() && !slices.ContainsFunc(handlers, func(h handler) bool { return h.step == s }) {
				handlers = append(handlers, handler{task: t.ref, step: s})
			}
		}
	}
	return handlers
}

// matchHandlers returns the handlers that a record refers to, even if its task has since been edited or renamed.
// It tries a series of rules, strictest first. If a rule matches several handlers, it returns them all,
// because an extra reload is better than a missed reload.
func (r *pendingRecord) matchHandlers(handlers []handler) (found []*step) {
	sameTask := func(h handler) bool { return h.task.String() == r.Task }
	sameCommand := func(h handler) bool { return record.Key(h.step.run) == r.Command }
	watchesFile := func(h handler) bool { return slices.ContainsFunc(r.Files, h.step.watches) }
	rules := []func(handler) bool{
		func(h handler) bool { return sameTask(h) && sameCommand(h) && watchesFile(h) },
		func(h handler) bool { return sameTask(h) && h.step.handlerID == r.Watch },
		func(h handler) bool { return sameTask(h) && (watchesFile(h) || sameCommand(h)) },
		func(h handler) bool { return sameCommand(h) && watchesFile(h) },
	}
	for _, matches := range rules {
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
