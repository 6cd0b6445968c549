package rollout

import (
	"context"
	"errors"
	"time"

	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

// reboot runs the reboot stage. The stage passes once the host reports a new boot id, or if it needs no reboot.
func (r *HostRun) reboot(ctx context.Context) error {
	if r.Boot == "" {
		needed, err := r.Host.NeedsReboot(ctx)
		if err != nil || !needed {
			return err
		}
	}
	r.reportStage(journal.Reboot)
	if err := r.Host.LockForReboot(ctx); err != nil {
		return err
	}
	// The wait for other processes has a time limit of its own, so that it cannot use up the reboot's.
	err := r.withRebootTimeout(ctx, r.awaitUnblocked)
	if err == nil {
		err = r.withRebootTimeout(ctx, r.sendAndAwait)
	}
	if err != nil && !r.hasRebooted(ctx, err) {
		return err
	}
	r.Boot = ""
	r.Sent = false
	r.Rebooted = true
	if hasSystemd := len(r.Units) > 0; hasSystemd {
		r.addUnits([]string{wholeBoot})
	}
	return nil
}

func (r *HostRun) withRebootTimeout(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := prompting.WithTimeout(ctx, r.RebootTimeout)
	defer cancel()
	return step(ctx)
}

// awaitUnblocked waits until the reboot command may be sent, unless there is no need to send it.
func (r *HostRun) awaitUnblocked(ctx context.Context) error {
	if r.Sent {
		return nil
	}
	if r.Boot != "" {
		if currentID, err := r.Host.AwaitBoot(ctx, ""); err != nil || currentID != r.Boot {
			return err
		}
	}
	if err := r.noteActiveUnits(ctx); err != nil {
		return err
	}
	if err := r.Host.AwaitUnblocked(ctx); err != nil {
		return err
	}
	return r.checkStillSafe(ctx)
}

func (r *HostRun) sendAndAwait(ctx context.Context) error {
	// If the connection drops, the command may not have arrived. The next try sees whether the host has rebooted.
	const maxTries = 3
	for try := 1; !r.Sent; try++ {
		err := r.sendReboot(ctx)
		if err != nil && !errors.Is(err, sshrun.ErrRebootUnconfirmed) {
			return err
		}
		if err == nil || try == maxTries {
			break
		}
	}
	_, err := r.Host.AwaitBoot(ctx, r.Boot)
	return err
}

// hasRebooted takes a last look at a host whose reboot has timed out. This machine may have slept through the wait.
func (r *HostRun) hasRebooted(ctx context.Context, err error) bool {
	if r.Boot == "" || sshrun.ResultOf(err).Status != sshrun.Timeout {
		return false
	}
	ctx, cancel := prompting.WithTimeout(ctx, min(r.RebootTimeout, lastLookTimeout))
	defer cancel()
	_, err = r.Host.AwaitBoot(ctx, r.Boot)
	return err == nil
}

const lastLookTimeout = 20 * time.Second

// sendReboot records the host's boot id and runs the reboot command.
// If roster was killed between those two steps, the journal cannot tell whether the command was sent.
// It is then sent again, unless the boot id has changed in the meantime.
func (r *HostRun) sendReboot(ctx context.Context) error {
	currentID, err := r.Host.AwaitBoot(ctx, "")
	if err != nil {
		return err
	}
	mayHaveBeenSent := r.Boot != ""
	if mayHaveBeenSent && currentID != r.Boot {
		return nil
	}
	r.Boot = currentID
	if err := r.recordAndSync(); err != nil {
		if !mayHaveBeenSent {
			r.Boot = ""
		}
		return err
	}
	err = r.Host.Reboot(ctx)
	switch status := sshrun.ResultOf(err).Status; {
	case err == nil:
		r.Sent = true
		r.Record()
	case errors.Is(err, sshrun.ErrRebootUnconfirmed):
	case mayHaveBeenSent && ctx.Err() == nil:
		return nil // a host that is already shutting down may refuse a second command
	case ctx.Err() == nil && status != sshrun.Timeout:
		r.Boot = "" // the command was refused, so the host is still up
	}
	return err
}
