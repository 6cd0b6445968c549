package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/pkg/sftp"

	"github.com/cloudroster/roster/sshrun"
)

var commitScript = script("commit")

// A commitStep is one command of the script that makes the edits.
type commitStep struct {
	sshrun.Step
	// changesFile is set for an edit's last step. failure explains an error of any other step.
	changesFile bool
	failure     string
	// checksAge is set for a step that fails if the old file has changed since the new one was staged.
	checksAge bool
}

// errOutdated ends a batch early, with no error for the caller.
var errOutdated = errors.New("the next file has changed since it was looked up")

// commit makes the staged edits in order.
func (e *editor) commit(ctx context.Context) (err error) {
	for err == nil && e.result.Done < len(e.edits) {
		remaining := e.edits[e.result.Done:]
		switch firstRemoval := slices.IndexFunc(remaining, func(edit stagedEdit) bool { return edit.Remove }); {
		case firstRemoval == 0:
			// A script could remove the wrong file if the shell sees other files than SFTP does, as outside a chroot.
			// It cannot rename the wrong file, because it would not find the temporary file.
			err = e.commitOverSFTP(ctx)
		case firstRemoval > 0:
			err = e.commitByScript(ctx, remaining[:firstRemoval])
		default:
			err = e.commitByScript(ctx, remaining)
		}
	}
	if errors.Is(err, errOutdated) {
		return nil
	}
	return err
}

// markDone records that the next edit has been made.
func (e *editor) markDone() {
	edit := e.edits[e.result.Done]
	e.result.Done++
	if edit.Done != nil {
		edit.Done()
	}
}

// commitByScript makes the next edits, which write files. It may stop early with no error.
func (e *editor) commitByScript(ctx context.Context, edits []stagedEdit) error {
	end := e.result.Done + len(edits)
	var steps []commitStep
	removeStaged := "rm -f --"
	for i, edit := range edits {
		// A validate command may take long. A chmod or chown of a later file meanwhile must not be undone.
		validates := func(edit stagedEdit) bool { return edit.Validate != nil }
		followsValidate := slices.ContainsFunc(e.edits[:e.result.Done+i], validates)
		if r := edit.replacement; followsValidate && r.old != nil {
			line := shellescape.QuoteCommand([]string{"is_unchanged_since", r.path, r.tempPath})
			steps = append(steps, commitStep{Step: sshrun.Step{Line: line}, checksAge: true, failure: "checking the old file"})
		}
		steps = append(steps, e.stepsFor(edit)...)
		removeStaged += " " + shellescape.Quote(edit.replacement.tempPath) + "*" // with or without its extension
	}
	sequence := sshrun.Sequence{As: e.options.As}
	sequence.Functions = commitScript + "if_cut_off " + shellescape.Quote(removeStaged)
	for _, step := range steps {
		sequence.Steps = append(sequence.Steps, step.Step)
	}
	stepsDone, err := e.files.conn.RunSequence(ctx, sequence)
	if stepsDone == len(steps) {
		return err
	}
	switch failed := steps[stepsDone]; {
	case sshrun.ResultOf(err).Status == sshrun.Lost || errors.Is(err, sshrun.ErrStillRunning):
		e.result.InDoubt = end - e.result.Done
		return err
	case stepsDone == 0 && (errors.Is(err, sshrun.ErrNoSession) || sshrun.IsSudoError(err)):
		return err // the script did not start
	case failed.checksAge && isPlainFailure(err):
		return errOutdated
	case !failed.changesFile:
		return fmt.Errorf("%s: %w", failed.failure, err)
	case !isPlainFailure(err):
		e.result.InDoubt = 1
		return err
	}
	// The rename has failed. SFTP gives the same message as for an upload, or succeeds if the shell sees other files.
	return e.commitOverSFTP(ctx)
}

// isPlainFailure reports whether a command has failed by itself, and was not killed.
func isPlainFailure(err error) bool {
	const firstSignalStatus = 128
	exit := sshrun.CommandExit(err)
	return exit != nil && exit.Code < firstSignalStatus
}

// stepsFor returns the commands that put one staged file in place.
func (e *editor) stepsFor(edit stagedEdit) (steps []commitStep) {
	r := edit.replacement
	shown := sshrun.Step{Stdout: e.options.Stdout, Stderr: e.options.Stderr}
	// The owner is set here, and not while staging, because an earlier edit may add the user.
	if edit.Owner != "" || edit.Group != "" {
		step := commitStep{Step: shown, failure: "setting the owner"}
		step.Line = edit.ownerCommand()
		steps = append(steps, step)
	}
	tempPath := r.tempPath
	if edit.Validate != nil {
		// The file gets its extension only now. Otherwise a program that reads *.conf could load all the staged files.
		if extension := edit.File.extension(); extension != "" {
			step := commitStep{failure: "naming the file for validate"}
			step.Line = shellescape.QuoteCommand([]string{"add_extension", tempPath, extension})
			step.Done = func() { r.tempPath += extension }
			steps = append(steps, step)
			tempPath += extension
		}
		step := commitStep{Step: shown, failure: "validate did not pass, so the file is untouched"}
		step.Line = edit.Validate(tempPath)
		step.LoginShell = true
		steps = append(steps, step)
	}
	rename := sshrun.Step{
		Line: shellescape.QuoteCommand([]string{"rename", tempPath, r.path}),
		Done: func() {
			r.markCommitted()
			e.markDone()
		},
	}
	return append(steps, commitStep{Step: rename, changesFile: true})
}

// ownerCommand returns sh code that gives the temporary file its owner and group.
func (edit stagedEdit) ownerCommand() string {
	var commands []string
	add := func(words ...string) {
		commands = append(commands, shellescape.QuoteCommand(append(words, edit.replacement.tempPath)))
	}
	// -h stops whoever can write to the folder from having another file changed through a link.
	if edit.Owner != "" {
		add("chown", "-h", edit.Owner)
	}
	if edit.Group != "" {
		add("chgrp", "-h", edit.Group)
	}
	// Changing the owner clears the setuid and setgid bits, so they must be set again.
	if edit.Mode != nil && *edit.Mode&fs.ModeSetuid != 0 {
		add("chmod", "u+s")
	}
	if edit.Mode != nil && *edit.Mode&fs.ModeSetgid != 0 {
		add("chmod", "g+s")
	}
	return strings.Join(commands, " && ")
}

// commitOverSFTP makes the next edit.
func (e *editor) commitOverSFTP(ctx context.Context) error {
	edit := e.edits[e.result.Done]
	err := e.files.withClient(ctx, func(client *sftp.Client) error {
		if edit.Remove {
			return pathError(edit.File.path, client.Remove(edit.File.path))
		}
		return edit.replacement.commit(client)
	})
	switch {
	case err == nil:
		e.markDone()
	case ctx.Err() != nil || sshrun.ResultOf(err).Status == sshrun.Lost:
		e.result.InDoubt = 1
	}
	return err
}
