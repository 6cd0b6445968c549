package tasks

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// applyFiles applies the next action, which is a file step. If the file differs from the plan,
// it also applies as many of the following file steps as it can in the same round trips.
func (a *applier) applyFiles(ctx context.Context) error {
	action := a.remaining()[0]
	c, err := a.comparisonFor(ctx, action)
	switch {
	case err != nil || c.differences() == "":
		return a.finishStep(false, err)
	case a.dryRun:
		err := a.finishStep(true, a.pending.add(ctx, a.pendingRecordsFor([]*comparison{c})))
		_, _ = io.WriteString(a.session.Stdout, c.differences())
		return err
	}
	changes := a.nextChanges()
	a.readAhead.invalidate()
	return a.changeFiles(ctx, changes)
}

// nextChanges returns the files that differ, among the next file steps. It stops at a step whose comparison
// has failed, or would be outdated by one of those changes.
func (a *applier) nextChanges() (changes []*comparison) {
	for _, action := range a.remaining() {
		c := a.readAhead.comparisons[action]
		if c == nil || c.err != nil {
			break
		}
		if slices.ContainsFunc(changes, func(earlier *comparison) bool { return earlier.file.Affects(c.file) }) {
			break
		}
		if c.differences() != "" {
			changes = append(changes, c)
		}
	}
	return changes
}

// changeFiles makes some or all of the changes, in order, and marks the handlers that watch the files as pending.
func (a *applier) changeFiles(ctx context.Context, changes []*comparison) error {
	var edits []transfer.Edit
	for i, c := range changes {
		edit := c.edit()
		edit.Done = func() {
			a.report(Changed)
			if i+1 < len(changes) {
				a.advanceTo(changes[i+1])
			}
		}
		edits = append(edits, edit)
	}
	// The handlers are marked as pending before the files change. If roster is killed
	// in between, a service is reloaded once too often, which is better than not at all.
	var precautions []*pendingRecord
	markPending := func(n int) error {
		alreadyPending := func(r *pendingRecord) bool { return a.pending.has(r.handlers[0]) }
		precautions = slices.DeleteFunc(a.pendingRecordsFor(changes[:n]), alreadyPending)
		return a.pending.add(ctx, precautions)
	}
	s := a.session
	result, err := a.files.Edit(ctx, edits, transfer.EditOptions{
		As:           s.As,
		Stdout:       s.Stdout,
		Stderr:       s.Stderr,
		BeforeCommit: markPending,
	})
	// The handlers are marked again, in case another apply ran one of them just before its file changed.
	// This also withdraws the precautions for files that did not change after all, even after Ctrl-C.
	var pendingErr error
	if sshrun.ResultOf(err).Status != sshrun.Lost {
		if ctx.Err() != nil {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), sshrun.CleanupGrace)
			defer cancel()
		}
		pendingErr = a.pending.update(ctx, a.pendingRecordsFor(changes[:result.Done+result.InDoubt]), precautions)
	}
	if err == nil || result.Done == len(changes) {
		return cmp.Or(err, pendingErr)
	}
	return a.reportFailure(err, changes[result.Done:][:result.InDoubt])
}

// advanceTo reports the steps before a change, which are up to date.
func (a *applier) advanceTo(c *comparison) {
	for a.remaining()[0] != c.action {
		a.report(Unchanged)
	}
}

// reportFailure reports the next change as failed. inDoubt holds the changes, from that one on, that may have been made.
func (a *applier) reportFailure(err error, inDoubt []*comparison) error {
	if len(inDoubt) == 0 {
		return a.finishStep(false, err)
	}
	files := "this file"
	if later := len(inDoubt) - 1; later > 0 {
		files += " and the next " + english.Plural(later, "file", "")
	}
	err = a.finishStep(false, fmt.Errorf("%w; %s may have changed", err, files))
	for _, c := range inDoubt[1:] {
		a.advanceTo(c)
		a.report(Failed) // "not run" would promise that the file is untouched
	}
	return err
}

// edit returns the change that makes the remote file match the plan.
func (c *comparison) edit() transfer.Edit {
	s := c.action.step
	edit := transfer.Edit{
		File:    c.file,
		Remove:  s.absent,
		Content: c.action.content,
		Mode:    s.mode,
		NewMode: c.action.newMode,
		Owner:   s.owner,
		Group:   s.group,
	}
	if s.validate != "" {
		edit.Validate = func(tempPath string) string { return s.validateCommand(sshrun.Quote(tempPath)) }
	}
	return edit
}

// pendingRecordsFor returns a new record for each handler that watches any of the files.
func (a *applier) pendingRecordsFor(changes []*comparison) (records []*pendingRecord) {
	for _, h := range a.handlers {
		i := slices.IndexFunc(changes, func(c *comparison) bool { return h.step.watches(c.action.Path) })
		if i >= 0 {
			records = append(records, newPendingRecord(h, changes[i].action.Path))
		}
	}
	return records
}
