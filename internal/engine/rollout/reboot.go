package rollout

import (
	"context"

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
	if err := r.Host.LockForReboot(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, r.RebootTimeout)
	defer cancel()
	if !r.Sent {
		if err := r.sendReboot(ctx); err != nil {
			return err
		}
	}
	if _, err := r.Host.AwaitBoot(ctx, r.Boot); err != nil {
		return err
	}
	r.Boot = ""
	r.Sent = false
	r.Rebooted = true
	return nil
}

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
		return err
	}
	err = r.Host.Reboot(ctx)
	switch status := sshrun.ResultOf(err).Status; {
	case err == nil:
		r.Sent = true
		r.Record()
	case mayHaveBeenSent && ctx.Err() == nil:
		return nil // a host that is already shutting down may refuse a second command
	case ctx.Err() == nil && status != sshrun.Timeout:
		r.Boot = "" // the command was refused, so the host is still up
	}
	return err
}
