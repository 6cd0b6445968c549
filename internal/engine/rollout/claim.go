package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/store/claims"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// Waiting is reported to [HostRun.OnStage] while a host waits for something that another run is doing there.
const Waiting journal.Stage = "wait"

const (
	// jobWaitLimit is how long a host waits for a scheduled job that is running on it.
	jobWaitLimit = 10 * time.Minute
	// workWaitLimit is how long a host waits for the lost work of an earlier run.
	workWaitLimit = time.Hour
	// DefaultRebootTimeout allows for a machine that checks its disks.
	DefaultRebootTimeout = 10 * time.Minute
)

// A Claim is a rollout's hold on one host.
type Claim struct {
	Lock *claims.Lock
	// Host says which host it is. Its other fields are filled in when work begins.
	Host claims.Host
	// Earlier is set if the host was out of service when the lock was taken.
	Earlier *Earlier
}

// Earlier describes a host that an earlier run, or an earlier part of this run, left out of service.
type Earlier struct {
	claims.Host
	// HookPath is set if a hook may still be running here, and HookMachine if one may be running on another machine.
	HookPath, HookMachine string
	// RebootSent is RebootTime by this machine's clock.
	RebootSent time.Time
	// CannotRestore is set if the host was drained in a way that this rollout cannot undo. It says how.
	CannotRestore error
	// DrainsFurther is set if this rollout can undo the drain, but has more to take the host out of.
	DrainsFurther bool
	// OtherMachine is set if the record is of another config's machine that has the same name.
	OtherMachine bool
	// WorkedBy is the latest of the responsible runs that is not a release.
	WorkedBy string
}

// UseClaim makes the host's run part of a rollout. Call it after Restore and Retry.
//
// Whether the host is out of service is taken from the claim, and not from this run's journal.
// Another run may have drained or restored the host since.
func (r *HostRun) UseClaim(c *Claim) {
	r.Claim = c
	r.Mark = claims.WorkMark(r.RunID, r.Entry.Host)
	if !r.continuesOwnOutage() {
		r.takeOverOutage()
	}
	if r.Drained && c.Earlier.DrainsFurther {
		r.PartlyDrained = true
	}
}

// takeOverOutage replaces what the journal says of the host's outage with what the claim says.
func (r *HostRun) takeOverOutage() {
	if r.started() {
		r.Round++ // a hook that passed before says nothing about the host now
	}
	var outage claims.Outage
	if r.Claim.Earlier != nil {
		outage = r.Claim.Earlier.Outage
	}
	r.Drained = outage.Drained
	r.PartlyDrained = outage.PartlyDrained
	r.Unhealthy = outage.Unhealthy
	r.addUnits(outage.Units)
}

// continuesOwnOutage reports whether the host is resumed in the state that this run left it in.
func (r *HostRun) continuesOwnOutage() bool {
	return r.Claim.Earlier != nil && r.Claim.Earlier.Run == r.RunID && r.resumedFrom != nil &&
		r.resumedFrom.Stage != "" && r.previousAttempt == nil && !r.Claim.Earlier.Unrecorded
}

// inherited returns the outage that the host must wait out before its stages, or nil.
func (r *HostRun) inherited() *Earlier {
	if r.Claim == nil || r.continuesOwnOutage() {
		return nil
	}
	return r.Claim.Earlier
}

// Outage returns why the host is out of service now.
func (r *HostRun) Outage() claims.Outage {
	switch {
	case r.Claim == nil:
		return claims.Outage{}
	case r.begun && !r.started():
		return r.outageAtBegin()
	case r.begun:
		return claims.OutageOf(r.RunID, r.Entry)
	case r.Claim.Earlier != nil:
		return r.Claim.Earlier.Outage
	}
	return claims.Outage{}
}

// awaitEarlierHook keeps an old after hook from restoring the host in the middle of the new work.
func (r *HostRun) awaitEarlierHook(ctx context.Context, stages []journal.Stage) error {
	if c := r.Claim; c != nil && c.Earlier != nil && c.Earlier.HookMachine != "" {
		return skip(fmt.Errorf("%w on %s, from run %s", cause.ErrHookElsewhere, c.Earlier.HookMachine, c.Earlier.Run))
	}
	earlier := r.inherited()
	switch {
	case earlier == nil:
		return nil
	case earlier.OtherMachine:
		return skip(fmt.Errorf("%w: run %s of another config, where that name is %s", cause.ErrDrained, earlier.Run,
			earlier.Address))
	case earlier.CannotRestore != nil:
		return skip(fmt.Errorf("%w: run %s, %w", cause.ErrDrained, earlier.Run, earlier.CannotRestore))
	case r.started() && !r.mayRestore(earlier, stages):
		return skip(fmt.Errorf("%w: run %s", cause.ErrDrained, earlier.Run))
	case earlier.HookPath == "":
		return nil
	}
	r.reportStage(Waiting)
	if err := r.Host.AwaitHook(ctx, earlier.HookPath); err != nil {
		return waitError(ctx, fmt.Errorf("%w: a hook of run %s", cause.ErrBusy, earlier.Run))
	}
	return nil
}

// mayRestore reports whether a resumed host's remaining stages can show that it is fit to serve.
// They cannot if another run has worked on it since this run did, or has found it unhealthy since this run checked it.
func (r *HostRun) mayRestore(earlier *Earlier, stages []journal.Stage) bool {
	hasWorkLeft := slices.Contains(stages, journal.Work) && r.Folder == "" && r.Exit == nil
	if hasWorkLeft || earlier.Run == r.RunID {
		return true
	}
	checksAgain := slices.Contains(stages, journal.Health) ||
		earlier.Stage == journal.Verify && slices.Contains(stages, journal.Verify)
	return earlier.WorkedBy == r.RunID && (!earlier.Unhealthy || checksAgain)
}

// loginWhenIdle logs in, once any reboot or work that an earlier run began has ended.
func (r *HostRun) loginWhenIdle(ctx context.Context) error {
	earlier := r.inherited()
	if earlier == nil {
		return r.Host.Login(ctx)
	}
	if earlier.Boot != "" {
		r.reportStage(Waiting)
		deadline := earlier.RebootSent.Add(cmp.Or(r.RebootTimeout, DefaultRebootTimeout))
		bootCtx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		// The command may never have arrived. After the deadline, a login is enough to show that the host is up.
		_, _ = r.Host.AwaitBoot(bootCtx, earlier.Boot)
	}
	if err := r.Host.Login(ctx); err != nil {
		return err
	}
	if earlier.Mark == "" || r.retriesLostWork() {
		return nil
	}
	err := claims.Retry(ctx, workWaitLimit, r.reportWaiting, func() error {
		running, err := r.Host.WorkIsRunning(ctx, earlier.Mark)
		if running {
			return fmt.Errorf("%w: the work of run %s", cause.ErrBusy, earlier.Run)
		}
		return err
	})
	return waitError(ctx, err)
}

// retriesLostWork reports whether the user has asked to repeat this run's work, though it may still be running.
func (r *HostRun) retriesLostWork() bool {
	wasLost := r.previousAttempt != nil && r.previousAttempt.Status() == sshrun.Lost
	return wasLost && r.Claim.Earlier != nil && r.Claim.Earlier.Run == r.RunID
}

// outageAtBegin returns the outage of a host that has passed the waits of [HostRun.begin], and has entered no stage since.
func (r *HostRun) outageAtBegin() claims.Outage {
	if r.continuesOwnOutage() {
		return r.Claim.Earlier.Outage
	}
	outage := claims.Outage{Drained: r.Drained, PartlyDrained: r.PartlyDrained, Unhealthy: r.Unhealthy}
	if r.Claim.Earlier != nil {
		outage.Units = r.Claim.Earlier.Units
	}
	if r.retriesLostWork() {
		outage.Mark = r.Claim.Earlier.Mark // nothing has waited for it
	}
	return outage
}

func (r *HostRun) reportWaiting(error) { r.reportStage(Waiting) }

// beginWork records that the rollout is working on the host. It first waits for any scheduled job there.
func (r *HostRun) beginWork(ctx context.Context) error {
	if r.Claim == nil {
		r.begun = true
		return nil
	}
	record := r.Claim.Host
	record.Index = r.Entry.Host
	record.Outage = r.outageAtBegin()
	err := claims.Retry(ctx, jobWaitLimit, r.reportWaiting, func() error {
		if err := r.checkLostJobs(ctx); err != nil {
			return err
		}
		return r.Claim.Lock.BeginWork(ctx, record, !r.started())
	})
	if err != nil {
		return waitError(ctx, err)
	}
	r.Lock = r.Claim.Lock.ID
	r.Site = r.Claim.Lock.Site
	r.begun = true
	return nil
}

// checkLostJobs returns an error that wraps [cause.ErrBusy] if a scheduled job that roster lost is still running.
func (r *HostRun) checkLostJobs(ctx context.Context) error {
	if r.started() {
		return nil
	}
	for _, job := range r.Claim.Lock.LostJobs(r.Claim.Host.Identity) {
		running, err := r.Host.WorkIsRunning(ctx, job.Mark)
		if running {
			return fmt.Errorf("%w: the scheduled job %s", cause.ErrBusy, job.Job)
		}
		if err != nil {
			return err
		}
		r.Claim.Lock.ForgetJob(job)
	}
	return nil
}

func (r *HostRun) endWork(outage claims.Outage) {
	if r.Claim != nil && r.begun {
		r.Claim.Lock.EndWork(r.Claim.Host.Identity, outage)
	}
}

// waitError returns the error to report for a wait that ended with err, which may be nil.
func waitError(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return errInterrupted
	}
	return skip(err)
}

func skip(err error) error { return &sshrun.Error{Status: sshrun.Skipped, Err: err} }
