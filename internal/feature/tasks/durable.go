package tasks

import (
	"context"
	"errors"
	"strings"

	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/sshrun"
)

// This file lets a durable apply continue from the run step at which it was cut short.

// runDurably runs the command of the current step.
func (a *applier) runDurably(ctx context.Context, cmd sshrun.Command) error {
	if err := a.session.RunStepDurably(ctx, a.withOutput(cmd), a.progress()); err != nil {
		return err
	}
	// The command may have outlived the connection.
	conn, err := a.session.Conn(ctx)
	if err == nil && conn != a.conn {
		conn.KeepSpareSession()
		a.conn = conn
		a.pending.conn = conn
		a.files = nil
	}
	return err
}

// progress describes the steps that have finished, as in "3fa9…:uuc": a digest of the plan, and a letter for each.
func (a *applier) progress() string {
	var letters []byte
	for _, step := range a.session.Steps {
		letters = append(letters, step.Status[0])
	}
	return a.plan.digest() + ":" + string(letters)
}

// digest identifies the plan's steps. It leaves out their rendered text, which may hold secrets.
func (p *Plan) digest() string {
	var steps []string
	for _, action := range p.Actions {
		steps = append(steps, action.Task.String(), action.summary())
	}
	return record.Key(steps...)
}

// finishedBeforeResume returns the status of each step that had finished when the last durable command started.
func (a *applier) finishedBeforeResume() (statuses []string, _ error) {
	digest, letters, wasResumed := strings.Cut(a.session.Progress(), ":")
	if wasResumed && digest != a.plan.digest() {
		return nil, errors.New("its steps are no longer those that the run began with; start a new run")
	}
	for _, letter := range []byte(letters) {
		status := Unchanged
		if letter == Changed[0] {
			status = Changed
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}
