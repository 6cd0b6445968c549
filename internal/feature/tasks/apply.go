package tasks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// The statuses of a step.
const (
	Changed     = "changed"
	Unchanged   = "unchanged"
	WouldChange = "would change"
	Failed      = "failed"
	NotRun      = "not run"
)

// ApplyOptions are the same for every host of an apply.
type ApplyOptions struct {
	// Tasks, if any, are applied in place of those assigned.
	Tasks []string
	// Vars, if set, are the top layer of every host's.
	Vars *tree.Node
	// Check reports what would change, and changes nothing.
	Check bool
	// CheckCommand, if set, may refuse the command of a step.
	CheckCommand func(command string) error
	// Store may have pending handlers from before they were kept on their hosts.
	Store *store.Store
}

// Apply brings one host in line with its tasks, and prints a line for each step. It stops at a step that fails.
func (l *Library) Apply(ctx context.Context, s *fleet.Session, o ApplyOptions) error {
	assigned, err := l.Assign(ctx, s.Host)
	if err != nil {
		return err
	}
	conn, err := s.Conn(ctx)
	if err == nil && len(assigned.Tasks)+len(assigned.Undecided)+len(o.Tasks) > 0 {
		assigned, err = l.decide(ctx, conn, s.As, assigned)
	}
	if err == nil && len(o.Tasks) == 0 {
		err = assigned.doubt
	}
	if err != nil {
		return err
	}
	for _, fact := range assigned.Failed {
		conn.Note("the command of the fact %s failed, so that is unset", fact)
	}
	refs := choose(assigned.Tasks, o.Tasks)
	if len(refs) == 0 {
		_, err := fmt.Fprintln(s.Stdout, "no tasks are assigned")
		return err
	}
	a := &applier{session: s, conn: conn, check: o.Check, ahead: lookahead{reach: maxAhead}}
	a.plan, err = l.Plan(refs, assigned.Facts, o.Vars)
	if err != nil {
		return err
	}
	s.Secrets = append(s.Secrets, a.plan.Vars.Secrets()...)
	for _, action := range a.plan.Actions {
		if err := o.checkCommand(action.step, action.command); err != nil {
			return err
		}
	}
	// A change also calls for the handlers of assigned tasks that this apply leaves out.
	a.handlers = l.handlersOf(slices.Concat(refs, assigned.Tasks))
	if err := l.loadPending(ctx, a, refs, o.Store); err != nil {
		return err
	}
	if len(a.plan.Actions) == 0 {
		a.conn.Note("the tasks have no steps")
	}
	for _, idle := range a.plan.idleWatchers() {
		if len(o.Tasks) == 0 { // otherwise, a task that was left out may write the file
			a.conn.Note("%s: none of this host's tasks writes a file that this step watches", idle.step.origin)
		}
	}
	return a.doAll(ctx)
}

// loadPending finds out which handlers are pending on the host. refs are the tasks that are being applied.
func (l *Library) loadPending(ctx context.Context, a *applier, refs []Ref, state *store.Store) error {
	a.pending = newPendingHandlers(a.conn, a.session, a.check)
	old, forgetOld, err := state.OldPendingHandlers(a.session.Host)
	if err != nil || len(a.handlers)+len(old) == 0 {
		return err
	}
	if err := a.pending.read(ctx); err != nil {
		return err
	}
	var moved []*marker
	for _, handler := range old {
		moved = append(moved, &marker{Task: handler.Task, Watch: handler.Watch, Files: handler.Files})
	}
	if err := a.pending.add(ctx, moved); err != nil {
		return err
	}
	if len(old) > 0 && !a.check {
		if err := forgetOld(); err != nil {
			return err
		}
	}
	applied := map[string]bool{}
	for _, ref := range refs {
		t, _ := l.load(ref) // a broken task has already failed the plan
		applied[t.String()] = true
	}
	for _, m := range a.pending.markers {
		m.handlers = m.find(a.handlers)
		// The marker stays, because it may belong to another config or to a newer checkout.
		if m.handlers == nil && applied[m.Task] {
			a.conn.Note("a handler is pending for %s, and %s no longer has it; to forget it, remove %s/%s on the host",
				strings.Join(m.Files, ", "), m.Task, markerPath, m.token)
		}
	}
	return nil
}

func (a *applier) doAll(ctx context.Context) (err error) {
	s := a.session
	for _, action := range a.plan.Actions {
		status := NotRun
		if err == nil {
			status, err = a.do(ctx, action)
		}
		fmt.Fprintf(s.Stdout, "%-9s %s: %s\n", status, action.Task, action)
		_, _ = a.detail.WriteTo(s.Stdout)
		s.Steps = append(s.Steps, fleet.Step{Task: action.Task.String(), Step: action.what(), Name: action.step.name, Status: status})
	}
	return err
}

type applier struct {
	session  *fleet.Session
	conn     *sshrun.Conn
	files    *transfer.Files // opened by the first file step
	ahead    lookahead
	check    bool
	plan     *Plan
	handlers []handler
	pending  *pendingHandlers
	// detail is printed under the current step's line.
	detail bytes.Buffer
}

func (a *applier) do(ctx context.Context, action *Action) (status string, err error) {
	do := a.run
	if action.Path != "" {
		do = a.file
	}
	switch changed, err := do(ctx, action); {
	case err != nil:
		return Failed, action.step.origin.Errorf("%s: %w", action, err)
	case !changed:
		return Unchanged, nil
	case a.check:
		return WouldChange, nil
	}
	return Changed, nil
}

func (a *applier) run(ctx context.Context, action *Action) (changed bool, err error) {
	isHandler := action.step.watchID != ""
	if isHandler && !a.pending.has(action.step) {
		return false, nil
	}
	a.ahead.forget()
	changed = true
	if action.unless != "" {
		passes, err := a.passes(ctx, sshrun.Command{Line: action.unless})
		changed = !passes
		if err != nil {
			return false, err
		}
	}
	if a.check {
		return changed, nil
	}
	if changed {
		if err := a.command(ctx, sshrun.Command{Line: action.command}); err != nil {
			return false, err
		}
	}
	if isHandler {
		err = a.pending.markDone(ctx, action.step)
	}
	return changed, err
}

// command runs a step's command, and shows its output.
func (a *applier) command(ctx context.Context, cmd sshrun.Command) error {
	cmd.As = a.session.As
	cmd.Stdout = a.session.Stdout
	cmd.Stderr = a.session.Stderr
	return a.conn.Run(ctx, cmd)
}

// passes runs a test. It is an error, and not a "no", if the test could not be run.
func (a *applier) passes(ctx context.Context, cmd sshrun.Command) (bool, error) {
	cmd.As = a.session.As
	err := a.conn.Run(ctx, cmd)
	// A scheduled command runs inside an extra shell that holds its mark. That shell reports death by a
	// signal as an exit status above 128, which is no answer from the test.
	if exit, ok := errors.AsType[*sshrun.ExitError](err); ok && err == error(exit) && exit.Signal == "" && (cmd.Mark == "" || exit.Code <= 128) { //nolint:errorlint // a wrapped status is not the test's own
		return false, nil
	}
	return err == nil, err
}
