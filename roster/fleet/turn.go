package fleet

import (
	"cmp"
	"context"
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

const (
	// keptOutput bounds each stream in a Result, and storedOutput each in the journal.
	keptOutput   = 1 << 20
	storedOutput = 8 << 10
)

// withOutput opens a host's output, gets its outcome from do, and records that.
func (r *run) withOutput(i int, do func(*Session) sshrun.Result) Result {
	stdout := capped.Buffer{Limit: keptOutput}
	stderr := capped.Buffer{Limit: keptOutput}
	out := Output{Stdout: &stdout, Stderr: &stderr}
	var err error
	if r.Output != nil {
		out, err = r.Output(i)
	}
	ends := [2]capped.Tail{{Limit: storedOutput}, {Limit: storedOutput}}
	session := &Session{Host: r.hosts[i], Index: i, Stdout: cmp.Or(out.Stdout, io.Discard), Stderr: cmp.Or(out.Stderr, io.Discard)}
	if r.journal != nil {
		session.Stdout = io.MultiWriter(&ends[0], session.Stdout)
		session.Stderr = io.MultiWriter(&ends[1], session.Stderr)
	}
	t := &r.turns[i]
	result := Result{Host: r.hosts[i], Index: i, Address: r.logins[i].Target.Address}
	if err != nil {
		result.Result = sshrun.ResultOf(err)
		t.Paused = true
	} else {
		result.Result = do(session)
	}
	result.Steps = session.Steps
	result.Copied = session.Copied
	result.WouldChange = session.WouldChange
	result.secrets = slices.Concat(session.Secrets, []string{session.As.SudoPassword, string(result.Host.Password)})
	if r.Record != nil {
		result.secrets = append(result.secrets, r.Record.Secrets...)
	}
	result.Rebooted = t.Rebooted
	result.Drained = t.Drained
	result.Down = t.Boot != ""
	if !slices.Equal(t.Order, []journal.Stage{journal.Work}) {
		result.Stage = string(t.Failed)
	}
	result.Stdout = stdout.Bytes
	result.Stderr = stderr.Bytes
	result.Truncated = stdout.Truncated || stderr.Truncated
	if out.Close != nil {
		result.addSaveError(out.Close(result))
	}
	t.End(r.stored(result, &ends))
	if !t.Paused {
		session.spool.remove()
	}
	result.Resumable = r.journal != nil && rollout.ActionFor(t.Entry, r.Durable, rollout.Retries{}).Runs()
	return result
}

func (r *Result) addSaveError(err error) {
	switch {
	case err == nil:
	case r.Status == sshrun.OK:
		r.Status = sshrun.Failed
		r.Err = err
	default:
		r.Notes = append(r.Notes, err.Error())
	}
}

// takeTurn takes a host through its stages.
func (r *run) takeTurn(ctx context.Context, s *Session) sshrun.Result {
	began := time.Now()
	t := &r.turns[s.Index]
	target := r.logins[s.Index].Target
	if r.jumps != nil {
		if r.jumps.enter(ctx, s.Index) != nil {
			return sshrun.ResultOf(t.Skip(waves.Interrupted))
		}
		defer r.jumps.leave(s.Index, r.Connector)
	}
	s.As = r.As
	s.As.SudoPassword = cmp.Or(s.As.SudoPassword, string(s.Host.Password))
	s.As.Become = cmp.Or(s.As.Become, s.Host.Become)
	if r.needs.HostAs {
		s.As = s.HostAs()
	}
	if r.HostEnv {
		s.Env = hook.Variables(s.Host, r.id)
	}
	s.record = t
	s.progress = r.Watch.Copied
	s.remote = r.Acquire(target)
	defer r.Release(target, s.remote)
	doer := &stageDoer{run: r, Session: s}
	t.Host = doer
	if r.Watch.Stage != nil {
		t.Entered = func(stage journal.Stage) { r.Watch.Stage(s.Index, string(stage)) }
	}
	if r.Durable && r.journal != nil {
		s.spool = spool(filepath.Join(r.scratch, t.Name()))
		if t.Exit != nil {
			s.spool.replay(s.Stdout, s.Stderr)
		}
	}
	result := sshrun.ResultOf(t.Run(ctx))
	t.Host = nil
	t.Entered = nil
	result.Notes = slices.Concat(doer.notes, leftBehind(t))
	result.Duration = time.Since(began)
	// The exit status is always the work's own, and never that of a later stage.
	if t.Exit != nil {
		result.Exit = *t.Exit
	} else if t.Failed != journal.Work && result.Err != nil {
		result.Exit = -1
	}
	return result
}

const drainedNote = "it stays drained: the before hook has run, and the after hook has not passed"

func leftBehind(t *rollout.HostRun) (notes []string) {
	if t.Drained {
		notes = append(notes, drainedNote)
	}
	if t.Folder != "" && !t.Paused {
		notes = append(notes, "the command's folder could not be removed: "+t.Folder)
	}
	return notes
}
