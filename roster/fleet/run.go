package fleet

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"sync"

	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// A Result is what became of one host.
type Result struct {
	sshrun.Result
	Host *roster.Host
	// Index is the host's place among those given to Run.
	Index int
	// Address is the one that was dialled, which ~/.ssh/config may have chosen.
	Address string
	Steps   []Step
	Copied  *transfer.Copied
	// WouldChange is set if work that only checks has found something to change.
	WouldChange bool
	// Stage is the one that did not pass: login, before, work, reboot, health or after.
	// It is "" if the rollout has only work.
	Stage string
	// Rebooted is set once the host has shown a new boot id. Drained is set if Before has run and After has not passed,
	// and Down if a reboot may have begun and the host has not been seen since.
	Rebooted, Drained, Down bool
	// Resumable is set if [Fleet.Resume] would go on with the host, with no retry asked for.
	Resumable bool

	// Stdout and Stderr hold the first MiB of each stream, unless the rollout has an Output.
	// Truncated says if there was more.
	Stdout, Stderr []byte
	Truncated      bool

	secrets []string
}

// Hide returns some of the host's output with its passwords and the run's other secrets hidden.
// Set truncated if the rest of that output was dropped, since it may then end in the middle of a secret.
func (r Result) Hide(output []byte, truncated bool) []byte {
	return redact.NewValues(r.secrets).InHead(output, truncated)
}

// Run does work, which may be nil, on each host, and yields exactly one result for each, as it
// finishes. Nothing happens until the caller ranges over the sequence.
//
// A host that fails is a result, not an error: look at each one's Status. An error
// means that the run could not begin, and is then the only thing yielded.
//
// If ctx ends, work in progress is stopped and the other hosts are skipped. The
// same happens if the caller leaves the loop, but their results are not seen.
func (f *Fleet) Run(ctx context.Context, hosts []*roster.Host, work Work, r Rollout) iter.Seq2[Result, error] {
	r.Timeout = cmp.Or(r.Timeout, f.timeout)
	return func(yield func(Result, error) bool) {
		ctx, l, err := f.newLease(ctx)
		if err != nil {
			yield(Result{}, err)
			return
		}
		defer l.end()
		run := &run{lease: l, Rollout: r, hosts: hosts, work: work, stages: r.stages(work != nil)}
		if err := run.prepare(ctx); err != nil {
			yield(Result{}, err)
			return
		}
		results := run.start(ctx)
		// However the loop is left, the hosts at work are stopped and recorded before the connections are cut.
		defer func() {
			l.cancel()
			for range results {
			}
			run.tidy()
		}()
		for result := range results {
			if !yield(result, nil) {
				return
			}
		}
	}
}

// A run is one call of Run.
type run struct {
	*lease
	Rollout
	hosts  []*roster.Host
	logins []connect.Login
	work   Work
	stages rollout.Stages
	jumps  *jumpUse

	id string
	// scratch is the folder for the hooks' files.
	scratch string
	pruning sync.WaitGroup
	// turns holds where each host stands, and schedule the waves.
	turns    []rollout.HostRun
	schedule waves.Schedule
}

// prepare does all that can fail or prompt, before any host is dialled.
func (r *run) prepare(ctx context.Context) (err error) {
	// Only a run does this.
	// Trace is called for many hosts in turn, and must not try a jump host that refuses it again each time.
	if err := r.Refresh(); err != nil {
		return err
	}
	r.schedule.Waves, err = r.wavesOf(r.hosts)
	if err != nil {
		return err
	}
	r.logins, err = r.Plan(ctx, r.hosts)
	if err != nil {
		return cmp.Or(ctx.Err(), ofKind(ErrConfig, err))
	}
	targets := make([]*login.Target, len(r.logins))
	for i, login := range r.logins {
		targets[i] = login.Target
	}
	if err := r.LoadKeys(targets); err != nil && !r.needs.SkipBadKeys {
		return ofKind(ErrConfig, err)
	}
	if r.Reboot != nil {
		r.jumps = newJumpUse(r.hosts, r.logins)
		if i := r.jumps.loop(); i >= 0 {
			return ofKind(ErrConfig, fmt.Errorf("%s and another host are reached through each other, so each would wait for the other to reboot; give them separate runs", r.hosts[i].Name))
		}
	}
	return r.openJournal()
}

// start works through the hosts in the background. A host keeps its place among
// those at work until its result is taken, so a slow reader bounds the memory in use.
func (r *run) start(ctx context.Context) <-chan Result {
	results := make([]Result, len(r.hosts))
	finished := make(chan Result)
	s := r.schedule
	s.Parallel = r.parallel()
	s.Pause = r.Pause
	s.MaxFail = r.maxFail()
	s.Begin = func(wave int) {
		var hosts []*roster.Host
		for _, i := range s.Waves[wave].Hosts {
			hosts = append(hosts, r.hosts[i])
		}
		r.BeginWave(hosts, wave == 0)
		if r.Watch.Wave != nil {
			r.Watch.Wave(wave+1, len(s.Waves))
		}
	}
	s.Work = func(i int) waves.Outcome {
		results[i] = r.withOutput(i, func(session *Session) sshrun.Result { return r.takeTurn(ctx, session) })
		return waves.Outcome{OK: results[i].Status == sshrun.OK, OutOfService: r.turns[i].OutOfService()}
	}
	s.Skip = func(i int, why waves.Reason) {
		results[i] = r.withOutput(i, func(*Session) sshrun.Result { return sshrun.ResultOf(r.turns[i].Skip(why)) })
	}
	s.Done = func(i int) {
		finished <- results[i]
		results[i] = Result{}
	}
	go func() {
		defer close(finished)
		for _, i := range absentIndexes(r.hosts) {
			finished <- r.withOutput(i, func(*Session) sshrun.Result { return sshrun.ResultOf(r.logins[i].Err) })
		}
		s.Run(ctx)
	}()
	return finished
}
