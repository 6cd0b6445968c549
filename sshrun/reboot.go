package sshrun

import (
	"context"
	"errors"
	"slices"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/simulated"
)

// defaultReboot is the command that [Conn.Reboot] runs if it is given none.
const defaultReboot = "PATH=$PATH:/sbin:/usr/sbin; shutdown -r now || reboot"

// ErrNoBootID means that a host has no boot id, so there is no way to confirm that it has rebooted.
var ErrNoBootID = errors.New("the host has no boot id, so a reboot could not be seen")

// Reboot runs a command that reboots the host, as root. It returns nil if the command succeeded, or
// was killed as the host went down. Only a new [Conn.BootID] shows that the host did reboot.
//
// A simulated host runs its commands on this machine, so it is never sent cmd.
func (c *Conn) Reboot(ctx context.Context, cmd Command) error {
	if c.IsSimulated() {
		defer c.closeOnCancel(ctx, 0)()
		_, _, _ = c.client.SendRequest(simulated.RebootRequest, true, nil) // the host answers by dropping the connection
		return nil
	}
	cmd.As = cmd.Root()
	cmd.AllowBackground = true // as in "(sleep 1; reboot) &"
	if cmd.Line == "" {
		cmd.Line = defaultReboot
		cmd.Sh = true
	}
	err := c.Run(ctx, cmd)
	switch {
	case killedByShutdown(err):
		return nil
	case ResultOf(err).Status == Lost && ctx.Err() == nil:
		return &Error{Status: Lost, Err: ErrRebootUnconfirmed}
	}
	return err
}

// ErrRebootUnconfirmed means that the connection dropped during the reboot command.
// Either the host is going down, or the command never arrived.
var ErrRebootUnconfirmed = errors.New("the connection dropped before the reboot command was confirmed")

// CheckReboot returns an error if [Conn.Reboot] could not become root. It changes nothing.
func (c *Conn) CheckReboot(ctx context.Context, as As) error {
	if c.IsSimulated() {
		return nil
	}
	return c.Run(ctx, Command{Line: "true", As: as.Root(), Helper: true})
}

// killedByShutdown reports whether a command was ended by one of the signals that a host sends as it goes down.
func killedByShutdown(err error) bool {
	const sighup, sigkill, sigterm = 128 + 1, 128 + 9, 128 + 15
	exit := CommandExit(err)
	return exit != nil && slices.Contains([]int{sighup, sigkill, sigterm}, exit.Code)
}

// BootID returns a value that is new at each boot of the host.
func (c *Conn) BootID(ctx context.Context) (string, error) {
	// The command needs no cleanup, so drop the connection as soon as ctx ends.
	defer c.closeOnCancel(ctx, 0)()
	if c.IsSimulated() {
		return c.AskSimulated(simulated.BootIDRequest, "")
	}
	var out capped.Message
	err := c.Run(ctx, Command{Line: script("boot_id") + "boot_id", Sh: true, Helper: true, Stdout: &out})
	exit := CommandExit(err)
	scriptFailed := exit != nil && exit.Code < 128 // and was not killed by a signal
	printedNothing := err == nil && out.String() == ""
	if errors.Is(err, ErrRaw) || scriptFailed || printedNothing {
		return "", ErrNoBootID
	}
	return out.String(), err
}
