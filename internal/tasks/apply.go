package tasks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// An Outcome is what became of one step. It is part of the JSON of a run.
type Outcome struct {
	Task   string `json:"task"`
	Step   string `json:"step"`
	Status string `json:"status"`
}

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
	// Check reports what would change, and changes nothing.
	Check bool
	// As is what the flags ask for. Each host's own settings add to it.
	As sshrun.As
	// StateDir and Inventory say where due steps are recorded.
	StateDir, Inventory string
}

// HostAs adds a host's sudo and tty settings to as.
func HostAs(h *roster.Host, as sshrun.As) sshrun.As {
	as.Sudo, as.TTY = as.Sudo || h.Sudo != nil && *h.Sudo, as.TTY || h.TTY != nil && *h.TTY
	if as.SudoUser == "" {
		as.SudoUser = h.SudoUser
	}
	return as
}

// Apply brings one host in line with its tasks, and prints a line for each step. It stops at a step that fails.
func (l *Library) Apply(ctx context.Context, conn *sshrun.Conn, out sshrun.Output, h *roster.Host, o ApplyOptions) ([]Outcome, error) {
	assigned, err := l.Assigned(ctx, h)
	if err != nil {
		return nil, err
	}
	refs := choose(assigned, o.Tasks)
	if len(refs) == 0 {
		_, err := fmt.Fprintln(out.Stdout, "no tasks are assigned")
		return nil, err
	}
	a := &applier{conn: conn, out: out, as: HostAs(h, o.As), check: o.Check}
	// A change also makes steps due in assigned tasks that this apply leaves out.
	a.watchersOf = func(file string) []string { return l.watchersOf(file, unique(slices.Concat(refs, assigned))) }
	facts, err := l.ReadFacts(ctx, conn, h, a.as)
	if err != nil {
		return nil, err
	}
	if a.plan, err = l.Plan(refs, facts); err != nil {
		return nil, err
	}
	if a.due, err = readDue(o.StateDir, o.Inventory, h); err != nil {
		return nil, err
	}
	if len(a.plan.Actions) == 0 {
		conn.Note("the tasks have no steps")
	}
	for _, idle := range a.plan.idleWatchers() {
		if len(o.Tasks) == 0 { // with tasks left out, one of those may write it
			conn.Note("%s: no step writes a file that this one watches, so it will never run", idle.step.origin)
		}
	}
	var steps []Outcome
	for _, action := range a.plan.Actions {
		status := NotRun
		if err == nil {
			status, err = a.do(ctx, action)
		}
		fmt.Fprintf(out.Stdout, "%-9s %s: %s\n", status, action.Task, action)
		_, _ = a.detail.WriteTo(out.Stdout)
		steps = append(steps, Outcome{Task: action.Task.String(), Step: action.String(), Status: status})
	}
	return steps, err
}

type applier struct {
	conn       *sshrun.Conn
	files      *sshrun.Files // opened by the first file step
	out        sshrun.Output
	as         sshrun.As
	check      bool
	plan       *Plan
	due        *dueSteps
	watchersOf func(file string) []string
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
	watches, key := action.step.watchID != "", dueKey(action.Task, action.step)
	if watches && !slices.Contains(a.due.Steps, key) {
		return false, nil
	}
	if changed = true; action.unless != "" {
		passes, err := a.passes(ctx, action.unless)
		if changed = !passes; err != nil {
			return false, err
		}
	}
	if a.check {
		return changed, nil
	}
	if changed {
		if err := a.command(ctx, action.command); err != nil {
			return false, err
		}
	}
	if watches {
		err = a.due.set([]string{key}, false)
	}
	return changed, err
}

func (a *applier) command(ctx context.Context, line string) error {
	return a.conn.Run(ctx, sshrun.Command{Line: line, As: a.as, Stdout: a.out.Stdout, Stderr: a.out.Stderr})
}

// passes tells a command's own "no" from a failure to ask.
func (a *applier) passes(ctx context.Context, line string) (bool, error) {
	err := a.conn.Run(ctx, sshrun.Command{Line: line, As: a.as})
	if exit, ok := errors.AsType[*sshrun.ExitError](err); ok && err == error(exit) && exit.Signal == "" { //nolint:errorlint // a wrapped status is sudo's
		return false, nil
	}
	return err == nil, err
}
