package rollout

import (
	"context"

	"github.com/cloudroster/roster/sshrun"
)

// reboot passes once the host has shown another boot id than the one that it had.
func (t *HostRun) reboot(ctx context.Context) error {
	if t.Boot == "" {
		needed, err := t.Host.NeedsReboot(ctx)
		if err != nil || !needed {
			return err
		}
	}
	if err := t.Host.Withdraw(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, t.RebootTimeout)
	defer cancel()
	if !t.Sent {
		if err := t.sendReboot(ctx); err != nil {
			return err
		}
	}
	if _, err := t.Host.AwaitBoot(ctx, t.Boot); err != nil {
		return err
	}
	t.Boot = ""
	t.Sent = false
	t.Rebooted = true
	return nil
}

// sendReboot runs the command, unless a run that was killed did so and the host has rebooted since.
func (t *HostRun) sendReboot(ctx context.Context) error {
	boot, err := t.Host.AwaitBoot(ctx, "")
	if err != nil || t.Boot != "" && boot != t.Boot {
		return err
	}
	maySendTwice := t.Boot != ""
	t.Boot = boot
	if err := t.save(); err != nil {
		return err
	}
	err = t.Host.Reboot(ctx)
	switch status := sshrun.ResultOf(err).Status; {
	case err == nil:
		t.Sent = true
		t.Recorder.Add(t.Entry)
	case maySendTwice && ctx.Err() == nil:
		return nil // a host that is already on its way down may well refuse a second command
	case ctx.Err() == nil && status != sshrun.Timeout:
		t.Boot = "" // it was refused, so the host is still up
	}
	return err
}
