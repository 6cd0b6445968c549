package tasks

import (
	"context"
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

// applyOptions are the same for every host of an apply.
type applyOptions struct {
	// Tasks, if not empty, are applied instead of the assigned tasks.
	Tasks []string
	// Vars, if set, override the vars of every host.
	Vars *tree.Node
	// Check reports what would change, and changes nothing.
	Check bool
	// Durable runs the command of each run step durably.
	Durable bool
	// CheckCommand, if set, may refuse the command of a step.
	CheckCommand func(command string) error
	// Store may hold pending handlers that an older version of roster recorded locally. They are moved to the host.
	Store *store.Store
}

// A hostPlan is what an apply will do on one host.
type hostPlan struct {
	assigned Assignment
	refs     []Ref
	// plan is nil if the host has no tasks.
	plan *Plan
}

// planFor reads a host's facts, and renders its tasks. It changes nothing.
func (l *Library) planFor(ctx context.Context, s *fleet.Session, o applyOptions) (p hostPlan, err error) {
	if p.assigned, err = l.Assign(ctx, s.Host); err != nil {
		return p, err
	}
	conn, err := s.Conn(ctx)
	if err != nil {
		return p, err
	}
	tasksAreNamed := len(o.Tasks) > 0
	mayHaveTasks := tasksAreNamed || len(p.assigned.Tasks) > 0 || len(p.assigned.Undecided) > 0
	if mayHaveTasks {
		if p.assigned, err = l.assignWithHostFacts(ctx, conn, s.As, p.assigned.Facts); err != nil {
			return p, err
		}
	}
	if p.assigned.matchErr != nil && !tasksAreNamed {
		return p, p.assigned.matchErr
	}
	for _, fact := range p.assigned.Failed {
		conn.Note("the command of the fact %s failed, so the fact is unset", fact)
	}
	if p.refs = selectTasks(p.assigned.Tasks, o.Tasks); len(p.refs) == 0 {
		return p, nil
	}
	if p.plan, err = l.Plan(p.refs, p.assigned.Facts, o.Vars); err != nil {
		return p, err
	}
	s.Secrets = append(s.Secrets, p.plan.Vars.Secrets()...)
	for _, action := range p.plan.Actions {
		if err := o.checkCommand(action.step, action.command); err != nil {
			return p, err
		}
	}
	return p, nil
}

// apply applies one host's tasks, and prints a line for each step. It stops at the first step that fails.
func (l *Library) apply(ctx context.Context, s *fleet.Session, o applyOptions) error {
	planned, err := l.planFor(ctx, s, o)
	if err != nil {
		return err
	}
	plan := planned.plan
	if plan == nil {
		_, err := fmt.Fprintln(s.Stdout, "no tasks are assigned")
		return err
	}
	conn, err := s.Conn(ctx)
	if err != nil {
		return err
	}
	conn.KeepSpareSession()
	a := &applier{
		session:   s,
		conn:      conn,
		dryRun:    o.Check,
		durable:   o.Durable,
		plan:      plan,
		readAhead: readAhead{pastCommands: maxReadAheadFiles},
		// A changed file also triggers the handlers of any assigned tasks that this apply leaves out.
		handlers: l.handlersOf(slices.Concat(planned.refs, planned.assigned.Tasks)),
		pending:  newPendingHandlers(conn, s, o.Check),
	}
	if err := a.loadPending(ctx, o.Store); err != nil {
		return err
	}
	if len(plan.Actions) == 0 {
		conn.Note("the tasks have no steps")
	}
	if len(o.Tasks) == 0 { // otherwise, a task that was left out may write the file
		for _, unused := range plan.unusedHandlers() {
			conn.Note("%s: none of this host's tasks writes a file that this step watches", unused.step.origin)
		}
	}
	return a.applyAll(ctx)
}

// An applier runs a plan on one host.
type applier struct {
	session *fleet.Session
	conn    *sshrun.Conn
	// files is opened by the first file step.
	files *transfer.Files
	// dryRun is set by --check.
	dryRun  bool
	durable bool
	plan    *Plan
	// next is the index of the first action that has no status yet.
	next      int
	readAhead readAhead
	// handlers are all the handlers that a changed file can trigger.
	handlers []handler
	pending  *pendingHandlers
}

// loadPending reads the host's pending records, and matches each record with the handlers that it refers to.
// It first moves to the host any pending handlers that an older version of roster recorded in state.
func (a *applier) loadPending(ctx context.Context, state *store.Store) error {
	legacy, forgetLegacy, err := state.OldPendingHandlers(a.session.Host)
	if err != nil {
		return err
	}
	if len(a.handlers) == 0 && len(legacy) == 0 {
		return nil
	}
	if err := a.pending.read(ctx); err != nil {
		return err
	}
	var migrated []*pendingRecord
	for _, h := range legacy {
		migrated = append(migrated, &pendingRecord{Task: h.Task, Watch: h.Watch, Files: h.Files})
	}
	if err := a.pending.add(ctx, migrated); err != nil {
		return err
	}
	if len(legacy) > 0 && !a.dryRun {
		if err := forgetLegacy(); err != nil {
			return err
		}
	}
	for _, r := range a.pending.records {
		r.handlers = r.matchHandlers(a.handlers)
		// A record without a handler is kept, because it may belong to another config or to a newer checkout.
		if r.handlers == nil && a.plan.tasks[r.Task] {
			a.conn.Note("a handler is pending for %s, and %s no longer has it; to forget it, remove %s/%s on the host",
				strings.Join(r.Files, ", "), r.Task, pendingDir, r.fileName)
		}
	}
	return nil
}

// applyAll runs the plan's actions in order. After a failure, it reports the remaining actions as not run.
func (a *applier) applyAll(ctx context.Context) error {
	finished, err := a.finishedBeforeResume()
	for _, status := range finished {
		a.record(status) // the session has replayed the step's output
	}
	if err != nil {
		return err
	}
	for err == nil && len(a.remaining()) > 0 {
		if a.remaining()[0].isFile() {
			err = a.applyFiles(ctx)
		} else {
			err = a.finishStep(a.applyCommand(ctx, a.remaining()[0]))
		}
	}
	for range a.remaining() {
		a.report(NotRun)
	}
	return err
}

// remaining returns the actions that have no status yet.
func (a *applier) remaining() []*Action { return a.plan.Actions[a.next:] }

// record gives the next action its status.
func (a *applier) record(status string) {
	action := a.remaining()[0]
	a.next++
	a.session.Steps = append(a.session.Steps, fleet.Step{
		Task:   action.Task.String(),
		Step:   action.summary(),
		Name:   action.step.name,
		Status: status,
	})
}

// report prints and records the status of the next action.
func (a *applier) report(status string) {
	action := a.remaining()[0]
	fmt.Fprintf(a.session.Stdout, "%-9s %s: %s\n", status, action.Task, action)
	a.record(status)
}

// finishStep reports the outcome of the next action. It returns err, with the action's origin added.
func (a *applier) finishStep(changed bool, err error) error {
	action := a.remaining()[0]
	switch {
	case err != nil:
		a.report(Failed)
		return action.step.origin.Errorf("%s: %w", action, err)
	case !changed:
		a.report(Unchanged)
	case a.dryRun:
		a.report(WouldChange)
	default:
		a.report(Changed)
	}
	return nil
}

// applyCommand runs a run step. It skips a handler that is not pending, and a step whose "unless" command succeeds.
func (a *applier) applyCommand(ctx context.Context, action *Action) (changed bool, err error) {
	hasStarted := a.durable && a.session.Progress() == a.progress()
	if action.step.isHandler() && !a.pending.has(action.step) && !hasStarted {
		return false, nil
	}
	a.readAhead.invalidate()
	skip := false
	if action.unless != "" && !hasStarted {
		skip, err = a.succeeds(ctx, action.unless)
		if err != nil {
			return false, err
		}
	}
	if a.dryRun {
		return !skip, nil
	}
	if !skip {
		run := a.runWithOutput
		if a.durable {
			run = a.runDurably
		}
		if err := run(ctx, sshrun.Command{Line: action.command}); err != nil {
			return false, err
		}
	}
	if action.step.isHandler() {
		err = a.pending.markDone(ctx, action.step)
	}
	return !skip, err
}

// runWithOutput runs a step's command, and shows its output.
func (a *applier) runWithOutput(ctx context.Context, cmd sshrun.Command) error {
	return a.conn.Run(ctx, a.withOutput(cmd))
}

func (a *applier) withOutput(cmd sshrun.Command) sshrun.Command {
	cmd.As = a.session.As
	cmd.Stdout = a.session.Stdout
	cmd.Stderr = a.session.Stderr
	return cmd
}

// succeeds reports whether a command exits with status 0.
// If the command could not be run or was killed, the result is an error, and not just false.
func (a *applier) succeeds(ctx context.Context, command string) (bool, error) {
	err := a.conn.Run(ctx, sshrun.Command{Line: command, As: a.session.As})
	if err == nil {
		return true, nil
	}
	exit := sshrun.CommandExit(err)
	if exit == nil || exit.Signal != "" {
		return false, err
	}
	// The command of a rollout or a scheduled job runs inside an extra shell that carries As.Mark. That shell reports
	// death by a signal as an exit status above 128, which is not the command's own result.
	if a.session.As.Mark != "" && exit.Code > 128 {
		return false, err
	}
	return false, nil
}
