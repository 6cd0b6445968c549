package tasks

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/feature/params"
)

// A Plan is everything that an apply would do on one host.
type Plan struct {
	Vars    *tree.Node
	Actions []*Action

	// tasks is the set of planned tasks, as ENV/NAME.
	tasks map[string]bool
}

// An Action is a step, rendered for one host. A step whose source is a folder gives one action for each file.
type Action struct {
	Task Ref
	// Path is the remote file, or "" for a command.
	Path string
	// Tried lists the source paths that were tried. The last one is the source that is used.
	Tried []string

	step            *step
	content         []byte
	command, unless string
	// newMode is the mode for a file that does not exist yet, unless the step sets a mode.
	newMode fs.FileMode
}

// A new file gets privateMode if its content depends on a secret, and publicMode otherwise.
const (
	publicMode  fs.FileMode = 0o644
	privateMode fs.FileMode = 0o600
)

func (a *Action) isFile() bool { return a.Path != "" }

// String describes the action, and includes the name of its step if there is one.
func (a *Action) String() string {
	if a.step.name == "" {
		return a.summary()
	}
	return a.step.name + " (" + a.summary() + ")"
}

// summary says what the action does, as in "file /etc/motd" or "run nginx -s reload".
func (a *Action) summary() string {
	switch {
	case a.step.absent:
		return "remove " + a.Path
	case a.isFile():
		return "file " + a.Path
	}
	// The command is shown as it was written, because the rendered command may contain a secret.
	firstLine, _, hasMore := strings.Cut(strings.TrimSpace(a.step.run), "\n")
	if hasMore {
		firstLine += " ..."
	}
	return "run " + firstLine
}

// Plan renders the tasks for a host. overrides, which may be nil, are merged on top of the host's vars.
// It reads only the config folder, and does not connect to the host.
func (l *Library) Plan(refs []Ref, facts params.Facts, overrides *tree.Node) (*Plan, error) {
	vars, err := l.Vars(facts)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Vars: tree.Merge(vars, overrides, tree.MergeRule{}), tasks: map[string]bool{}}
	planner := newPlanner(l, plan, facts)
	for _, ref := range refs {
		t, err := l.load(ref)
		if err != nil {
			return nil, err
		}
		if plan.tasks[t.ref.String()] { // the search paths of two environments led to the same file
			continue
		}
		plan.tasks[t.ref.String()] = true
		for _, s := range t.steps {
			if err := l.checkWatchedPaths(s); err != nil {
				return nil, err
			}
			if err := planner.addStep(t.ref, s); err != nil {
				return nil, s.origin.Errorf("%w", err)
			}
		}
	}
	return plan, plan.checkConverges()
}

// unusedHandlers returns the handlers that watch no file that the plan writes.
func (p *Plan) unusedHandlers() (unused []*Action) {
	for _, a := range p.Actions {
		triggers := func(other *Action) bool { return other.isFile() && a.step.watches(other.Path) }
		if a.step.isHandler() && !slices.ContainsFunc(p.Actions, triggers) {
			unused = append(unused, a)
		}
	}
	return unused
}

// checkConverges refuses a plan that would report a change on every apply. That happens if two steps
// disagree about one file, or if a handler watches a file that is written after the handler.
func (p *Plan) checkConverges() error {
	writers := map[string]*Action{}
	var earlierHandlers []*step
	for _, a := range p.Actions {
		if a.step.isHandler() {
			earlierHandlers = append(earlierHandlers, a.step)
		}
		if !a.isFile() {
			continue
		}
		switch other := writers[a.Path]; {
		case other == nil:
		case other.step.absent != a.step.absent:
			return a.step.origin.Errorf("%s is both written and removed, here and at %s", a.Path, other.step.origin)
		case !bytes.Equal(other.content, a.content):
			return a.step.origin.Errorf("%s is also written, with other content, at %s", a.Path, other.step.origin)
		case a.step.conflictsWith(other.step):
			return a.step.origin.Errorf("%s is given another mode, owner or group at %s", a.Path, other.step.origin)
		}
		writers[a.Path] = a
		for _, handler := range earlierHandlers {
			if handler.watches(a.Path) {
				return handler.origin.Errorf("this step watches %s, which is written after it, at %s; move it down",
					a.Path, a.step.origin)
			}
		}
	}
	return nil
}
