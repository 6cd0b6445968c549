package fleet

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/connect"
	"github.com/cloudroster/roster/internal/engine/packages"
	"github.com/cloudroster/roster/internal/engine/rollout"
	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// A Result is the outcome of a run on one host.
type Result struct {
	sshrun.Result
	Host *roster.Host
	// Index is the host's index in the slice given to Run.
	Index int
	// Address is the address that was dialed, which ~/.ssh/config may have chosen.
	Address string
	Steps   []Step
	Copied  *transfer.Copied
	// Patch is set if the work is a patch, and has looked at the host.
	Patch *packages.Report
	// WouldChange is set if work that only checks has found something to change.
	WouldChange bool
	// Stage is the stage that did not pass: login, download, before, work, reboot, verify, health or after.
	// It is "" if the rollout has only work.
	Stage string
	// Rebooted is set once the host has a new boot id. Drained is set if a drain or Before has begun and is not undone,
	// and Down if a reboot may have begun and the host has not been seen since.
	Rebooted, Drained, Down bool
	// OutOfService is set if the host takes up a place in the waves of later rollouts, for any reason.
	OutOfService bool
	// Resumable is set if [Fleet.Resume] would run the host even if no retries are requested.
	Resumable bool

	// Stdout and Stderr hold the first MiB of each stream, unless the rollout has an Output.
	// Truncated says if there was more.
	Stdout, Stderr []byte
	Truncated      bool

	// History and OutputDropped are set only for a result that was read from a journal.
	// History holds every stage that the host has entered. OutputDropped is set if its output was not kept.
	History       []journal.StageRun
	OutputDropped bool

	secrets []string
}

// Hide returns some of the host's output with its passwords and the run's other secrets hidden.
// Set truncated if the rest of that output was dropped, since it may then end in the middle of a secret.
func (r Result) Hide(output []byte, truncated bool) []byte {
	return redact.NewValues(r.secrets).HideInHead(output, truncated)
}

// Run does work, which may be nil, on each host, and yields exactly one result for each, as it
// finishes. Nothing happens until the caller ranges over the sequence.
//
// A host that fails is a result, not an error: look at each one's Status. An error
// means that the run could not begin, and is then the only thing yielded.
//
// If ctx ends, work in progress is stopped and the other hosts are skipped. The
// same happens if the caller breaks out of the loop, but the remaining results are then not yielded.
func (f *Fleet) Run(ctx context.Context, hosts []*roster.Host, work Work, r Rollout) iter.Seq2[Result, error] {
	r.Timeout = cmp.Or(r.Timeout, f.timeout)
	return func(yield func(Result, error) bool) {
		ctx, op, err := f.beginOperation(ctx)
		if err != nil {
			yield(Result{}, err)
			return
		}
		defer op.end()
		run := &run{Rollout: r, fleet: f, op: op, hosts: hosts, work: work, stages: r.stages(work != nil)}
		if err := run.prepare(ctx); err != nil {
			yield(Result{}, err)
			return
		}
		results := run.start(ctx)
		// However the loop ends, stop the running hosts and record their results before the connections are closed.
		defer func() {
			op.cancel()
			for range results {
			}
			run.cleanUp()
		}()
		for result := range results {
			if !yield(result, nil) {
				return
			}
		}
	}
}

// A run holds the state of one call of Run.
type run struct {
	Rollout
	fleet  *Fleet
	op     *operation
	work   Work
	stages rollout.Stages

	// These have one element for each host.
	hosts    []*roster.Host
	logins   []connect.Login
	hostRuns []rollout.HostRun

	schedule  waves.Schedule
	drainPlan drainPlan
	// jumpLocks is nil unless hosts may be rebooted.
	jumpLocks *jumpLocks

	id string
	// lock is nil unless the run locks its hosts.
	lock *claims.Lock
	// journal is nil if the run is not recorded. A nil Writer discards its entries.
	journal *journal.Writer
	// scratchDir holds the files of the hooks, and the saved output of durable commands.
	scratchDir string
	// pruning waits for the removal of old journals, which happens in the background.
	pruning sync.WaitGroup
}

// prepare does everything that can fail or prompt the user, before any host is dialed.
func (r *run) prepare(ctx context.Context) (err error) {
	// Only a run refreshes the connector. Trace, for example, is called for many hosts one after another,
	// and must not retry a jump host that has refused the login each time.
	if err := r.op.connector.Refresh(); err != nil {
		return err
	}
	if _, err := r.wavesOf(r.hosts, rollout.Outages{}); err != nil {
		return err
	}
	if err := r.checkHooks(); err != nil {
		return errs.OfKind(ErrConfig, err)
	}
	if err := r.fleet.checkReboots(ctx, r.hosts, r.Rollout); err != nil {
		return notStarted(ctx, err)
	}
	r.logins, err = r.op.connector.Plan(ctx, r.hosts)
	if err != nil {
		return cmp.Or(ctx.Err(), errs.OfKind(ErrConfig, err))
	}
	targets := make([]*login.Target, len(r.logins))
	for i, login := range r.logins {
		targets[i] = login.Target
	}
	if err := r.op.connector.LoadKeys(targets); err != nil && !r.needs.SkipBadKeys {
		return errs.OfKind(ErrConfig, err)
	}
	if r.jumpLocks, err = r.jumpLocksFor(r.hosts, r.logins); err != nil {
		return err
	}
	r.id = journal.NewID()
	if r.Resume != nil {
		r.id = r.Resume.ID
		if err := r.fleet.EndOldProcess(r.Resume); err != nil {
			return err
		}
	}
	if err := r.acquire(ctx); err != nil {
		return err
	}
	if err := r.lockGroups(ctx); err != nil {
		return err
	}
	if err := r.fleet.checkLeftLocally(r.hosts, r.Rollout, r.drainPlan); err != nil {
		return notStarted(ctx, err)
	}
	outages := r.countOutages(ctx)
	if r.schedule, err = r.newSchedule(r.hosts, outages); err != nil {
		return err
	}
	if err := r.checkDrain(ctx); err != nil {
		return err
	}
	if err := r.openJournal(ctx); err != nil {
		return err
	}
	r.claimHosts(outages)
	return nil
}

// start runs the hosts in the background, and returns a channel of their results. A host keeps its slot
// in the schedule until its result has been received, so a slow reader cannot make results pile up in memory.
func (r *run) start(ctx context.Context) <-chan Result {
	results := make([]Result, len(r.hosts))
	finished := make(chan Result)
	schedule := r.schedule
	filesPerHost := r.filesPerHost()
	schedule.Parallel = r.parallel(filesPerHost)
	schedule.Pause = r.Pause
	schedule.Halt = r.haltReason
	schedule.Begin = r.beginWave
	schedule.Work = func(i int) waves.Outcome {
		defer r.fleet.files.acquireForHost(ctx, filesPerHost)()
		result := r.withSession(i, func(s *Session) sshrun.Result { return r.runHost(ctx, s) })
		results[i] = result
		return waves.Outcome{
			OK:           result.Status == sshrun.OK,
			Skipped:      wasHeldUp(result.Err),
			OutOfService: result.OutOfService,
		}
	}
	schedule.Skip = func(i int, reason waves.Reason) {
		results[i] = r.withSession(i, func(*Session) sshrun.Result {
			return sshrun.ResultOf(r.hostRuns[i].Skip(reason))
		})
	}
	schedule.Done = func(i int) {
		finished <- results[i]
		results[i] = Result{} // free the host's output
	}
	go func() {
		defer close(finished)
		for _, i := range absentIndexes(r.hosts) {
			finished <- r.withSession(i, func(*Session) sshrun.Result { return sshrun.ResultOf(r.logins[i].Err) })
		}
		schedule.Run(ctx)
		r.finishJournal()
	}()
	return finished
}

// wasHeldUp reports whether a host did not start for a reason that is no fault of the work's.
func wasHeldUp(err error) bool {
	reasons := []error{cause.ErrBusy, cause.ErrDrained, cause.ErrStopped, cause.ErrUntil, cause.ErrCutOff, cause.ErrHookElsewhere}
	return slices.ContainsFunc(reasons, func(reason error) bool { return errors.Is(err, reason) })
}

func (r *run) beginWave(wave int) {
	var hosts []*roster.Host
	for _, i := range r.schedule.Waves[wave].Hosts {
		hosts = append(hosts, r.hosts[i])
	}
	r.op.connector.BeginWave(hosts, wave == 0)
	if r.Watch.Wave != nil {
		r.Watch.Wave(wave+1, len(r.schedule.Waves))
	}
}

// haltReason returns why the run may start no more hosts, or zero.
func (r *run) haltReason() waves.Reason {
	switch {
	case r.cutOff() != nil:
		return waves.CutOff
	// Round(0) compares wall clocks, because the monotonic clock stops while a laptop sleeps.
	case !r.Until.IsZero() && !time.Now().Round(0).Before(r.Until):
		return waves.PastDeadline
	case r.lock != nil && r.lock.StopRequested():
		return waves.Stopped
	}
	return 0
}
