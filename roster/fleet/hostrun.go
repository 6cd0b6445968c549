package fleet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/engine/hook"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// resultOutputLimit is how much of the start of each output stream a Result keeps.
const resultOutputLimit = 1 << 20

// withSession opens the output of the host at index i, calls do to get the host's outcome, and records the result.
func (r *run) withSession(i int, do func(*Session) sshrun.Result) Result {
	stdout := capped.Buffer{Limit: resultOutputLimit}
	stderr := capped.Buffer{Limit: resultOutputLimit}
	output := Output{Stdout: &stdout, Stderr: &stderr}
	var outputErr error
	if r.Output != nil {
		output, outputErr = r.Output(i)
	}
	hostRun := &r.hostRuns[i]
	session := &Session{
		Host:          r.hosts[i],
		Index:         i,
		Stdout:        cmp.Or(output.Stdout, io.Discard),
		Stderr:        cmp.Or(output.Stderr, io.Discard),
		hostRun:       hostRun,
		hasWorkOutput: output.HasWork,
	}
	var earlier journal.Output
	if replaysOutput := r.Durable && !output.HasWork; !replaysOutput {
		earlier = hostRun.EarlierOutput()
	}
	tail := newOutputTail(earlier)
	if r.journal != nil {
		session.Stdout = io.MultiWriter(&tail.stdout, session.Stdout)
		session.Stderr = io.MultiWriter(&tail.stderr, session.Stderr)
	}
	if r.journal != nil && r.lock != nil {
		hostRun.Output = func() journal.Output { return r.outputForJournal(tail, r.secretsOf(session)) }
	}

	var outcome sshrun.Result
	if outputErr != nil {
		outcome = sshrun.ResultOf(outputErr)
		hostRun.Paused = true
	} else {
		outcome = do(session)
	}

	result := r.newResult(i, session, outcome)
	result.Stdout = stdout.Bytes
	result.Stderr = stderr.Bytes
	result.Truncated = stdout.Truncated || stderr.Truncated
	if output.Close != nil {
		result.addOutputError(output.Close(result))
	}
	hostRun.Output = nil // hostRun lives until the whole run ends
	outage := hostRun.End(r.journalResult(result, tail))
	result.Resumable = r.journal != nil && isResumable(hostRun.Entry, r.Durable)
	if !result.Resumable {
		session.savedOutput.remove()
	}
	result.OutOfService = outage.Exists()
	return result
}

// newResult combines a host's outcome with what its session has collected, apart from the output.
func (r *run) newResult(i int, s *Session, outcome sshrun.Result) Result {
	host := r.hosts[i]
	result := Result{
		Result:      outcome,
		Host:        host,
		Index:       i,
		Address:     r.logins[i].Target.Address,
		Steps:       s.Steps,
		Copied:      s.Copied,
		Patch:       s.hostRun.Patch,
		WouldChange: s.WouldChange,
		Rebooted:    s.hostRun.Rebooted,
		Drained:     s.hostRun.Drained,
		Down:        s.hostRun.Boot != "" || s.hostRun.Outage().Down,
		secrets:     r.secretsOf(s),
	}
	if onlyWork := slices.Equal(r.stages.Order, []journal.Stage{journal.Work}) && !r.patches(); !onlyWork {
		result.Stage = string(s.hostRun.FailedStage)
	}
	return result
}

// secretsOf returns the values to hide in what is stored of a host's output.
func (r *run) secretsOf(s *Session) []string {
	secrets := slices.Concat(s.Secrets, []string{s.As.SudoPassword, string(s.Host.Password)})
	if r.Record != nil {
		secrets = append(secrets, r.Record.Secrets...)
	}
	return secrets
}

// addOutputError fails a host that was ok if its output could not be saved. For any other host it adds a note.
func (r *Result) addOutputError(err error) {
	switch {
	case err == nil:
	case r.Status == sshrun.OK:
		r.Status = sshrun.Failed
		r.Err = err
	default:
		r.Notes = append(r.Notes, err.Error())
	}
}

// runHost takes a host through its stages.
func (r *run) runHost(ctx context.Context, s *Session) (result sshrun.Result) {
	start := time.Now()
	hostRun := s.hostRun
	connector := r.op.connector
	if r.isRelease() && hostRun.Claim != nil && hostRun.Claim.Earlier == nil {
		return sshrun.Result{Status: sshrun.OK, Notes: []string{"it was put back while this release waited"}}
	}
	endJob, err := r.beginJob(ctx, s.Index)
	if err != nil {
		return sshrun.ResultOf(err)
	}
	defer func() { endJob(result.Status == sshrun.Lost || errors.Is(result.Err, sshrun.ErrStillRunning)) }()
	if r.jumpLocks != nil {
		if err := r.jumpLocks.acquireJumps(ctx, s.Index); err != nil {
			return sshrun.ResultOf(hostRun.Skip(waves.Interrupted))
		}
		defer r.jumpLocks.release(s.Index, connector)
	}
	target := r.logins[s.Index].Target
	s.remote = connector.Acquire(target)
	defer connector.Release(target, s.remote)
	r.configureSession(s)

	hostRun.Host = r.newHost(s)
	hostRun.CheckReboot = func(ctx context.Context) error { return r.fleet.checkReboot(ctx, s.Host) }
	if r.Watch.Stage != nil {
		hostRun.OnStage = func(stage journal.Stage) { r.Watch.Stage(s.Index, string(stage)) }
	}
	result = sshrun.ResultOf(hostRun.Run(ctx))
	// hostRun lives until the whole run ends, and must not keep the session and its output in memory.
	hostRun.Host = nil
	hostRun.CheckReboot = nil
	hostRun.OnStage = nil

	result.Notes = slices.Concat(s.notes, hostRun.Patch.Notes(), r.leftoverNotes(hostRun))
	result.Duration = time.Since(start)
	// The exit status is always that of the work, and never that of another stage.
	if hostRun.Exit != nil {
		result.Exit = *hostRun.Exit
	} else if hostRun.FailedStage != journal.Work && result.Err != nil {
		result.Exit = -1
	}
	return result
}

// setAs says whom a host's commands run as.
func (r *run) setAs(s *Session) {
	s.As = r.As
	s.As.SudoPassword = cmp.Or(s.As.SudoPassword, string(s.Host.Password))
	s.As.Become = cmp.Or(s.As.Become, s.Host.Become)
	if r.needs.HostAs {
		s.As = s.HostAs()
		s.As.TTY = s.As.TTY && !r.Durable // a command on a terminal would be killed when the connection drops
	}
}

// configureSession applies the rollout's settings to a host's session.
func (r *run) configureSession(s *Session) {
	r.setAs(s)
	if r.HostEnv {
		s.Env = hook.Variables(s.Host, r.id)
	}
	s.onCopied = r.Watch.Copied
	s.timeout = r.Timeout
	s.isSpecWork = r.spec != nil
	if r.needs.Job != nil {
		_, s.jobMark = r.needs.Job(s.Index)
	}
	if r.Durable && r.journal != nil {
		attempt := journal.Entry{Host: s.hostRun.Entry.Host, Attempt: s.hostRun.Attempt}
		s.savedOutput = savedOutput{prefix: filepath.Join(r.scratchDir, attempt.DurableName(r.id))}
		if s.hostRun.Exit != nil && !s.hasWorkOutput { // the work finished before the run was resumed
			s.savedOutput.replay(s.Stdout, s.Stderr)
		}
	}
}

// leftoverNotes describes what a host's run has left for the user to clean up.
func (r *run) leftoverNotes(hostRun *rollout.HostRun) (notes []string) {
	onlyByHooks := r.Drain == nil && (r.Before != "" || r.After != "")
	switch {
	case hostRun.Drained && !onlyByHooks && hostRun.PartlyDrained:
		notes = append(notes, "it stays drained, or partly so")
	case hostRun.Drained && !onlyByHooks:
		notes = append(notes, "it stays drained")
	case hostRun.Drained && hostRun.Stage == journal.Before && !hostRun.Passed:
		notes = append(notes, "it stays drained, or partly so: the before hook began, and did not pass")
	case hostRun.Drained:
		notes = append(notes, "it stays drained: the before hook has run, and the after hook has not passed")
	}
	if hostRun.Folder != "" && !hostRun.Paused {
		notes = append(notes, "the command's folder could not be removed: "+hostRun.Folder)
	}
	return notes
}
