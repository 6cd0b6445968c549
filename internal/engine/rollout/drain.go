package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/engine/drain"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// This file has the Before and After stages. The load balancers come first and last, and the hooks between them.

// Balancers are one host's part in the draining of a rollout.
type Balancers struct {
	Coordinator *drain.Coordinator
	Host        *drain.Host
}

// enterAndDrain enters the Before stage, and takes the host out of its load balancers. It reports whether the cloud may
// have been changed. The stage is not entered if the drain is refused, so such a host does not count as out of service.
func (r *HostRun) enterAndDrain(ctx context.Context, remaining []journal.Stage) (isRecorded bool, _ error) {
	err := r.Balancers.Coordinator.Drain(ctx, r.Balancers.Host, func(changes *drain.Changes) error {
		if err := r.enterStage(ctx, journal.Before, remaining); err != nil {
			return err
		}
		err := r.Claim.Lock.RecordChanges(ctx, r.Claim.Host.Identity, changes)
		isRecorded = err == nil
		return recordError(err)
	})
	if !isRecorded {
		return false, waitError(ctx, err)
	}
	if err == nil { // the drain may have taken long enough for another process to take over
		err = r.Claim.Lock.Confirm(ctx)
	}
	return true, balancerError(ctx, err)
}

// balancerError returns the error to report for a step that may have changed a load balancer. err may be nil.
func balancerError(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		return errStopped
	}
	return &sshrun.Error{Status: sshrun.Failed, Err: fmt.Errorf("%w: %w", cause.ErrBalancer, err)}
}

// before does what is left of the Before stage once the host has left its load balancers.
func (r *HostRun) before(ctx context.Context) error {
	if err := r.hook(ctx); err != nil {
		return err
	}
	// Only now, because the drain or the hook may have put the instance in standby.
	if slices.Contains(r.Order, journal.Reboot) {
		return r.checkReboot(ctx)
	}
	return nil
}

func (r *HostRun) checkReboot(ctx context.Context) error {
	if r.CheckReboot == nil {
		return nil
	}
	err := r.CheckReboot(ctx)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return errStopped
	}
	return err
}

// checkStillSafe is the last look before a reboot command, since the work may have taken an hour.
func (r *HostRun) checkStillSafe(ctx context.Context) error {
	if r.Balancers != nil {
		if err := r.Balancers.Coordinator.CheckDrained(ctx, r.Balancers.Host); err != nil {
			return balancerError(ctx, err)
		}
	}
	return r.checkReboot(ctx)
}

func (r *HostRun) after(ctx context.Context) error {
	if err := r.hook(ctx); err != nil || r.Balancers == nil {
		return err
	}
	return balancerError(ctx, r.Balancers.Coordinator.Restore(ctx, r.Balancers.Host))
}

// hook runs the hook of the current stage, if there is one.
func (r *HostRun) hook(ctx context.Context) error {
	if r.NoHook {
		return nil
	}
	return r.Host.Hook(ctx, r.Stage, r.HookName(r.RunID))
}
