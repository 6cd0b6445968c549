package sshrun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cloudroster/roster/internal/base/simulated"
)

// DefaultReboot is the command that [Conn.Reboot] runs if it is given none.
const DefaultReboot = "PATH=$PATH:/sbin:/usr/sbin; shutdown -r now || reboot"

// readBootID prints a value that is new at each boot, whatever the clock says: on Linux, macOS and FreeBSD.
const readBootID = `cat /proc/sys/kernel/random/boot_id 2>/dev/null || sysctl -n kern.bootsessionuuid 2>/dev/null || ` +
	`{ id=$(sysctl -b kern.boot_id 2>/dev/null | od -An -tx1) && echo $id; }`

var errNoBootID = errors.New("the host has no boot id, so a reboot could not be seen")

// Reboot runs a command that reboots the host, as root. It returns nil if the command passed, or
// was cut off as the host went down. Only [Remote.AwaitBoot] shows that the host did reboot.
//
// A simulated host runs its commands on this machine, so it is never sent cmd.
func (c *Conn) Reboot(ctx context.Context, cmd Command) error {
	if c.isSimulated() {
		defer c.closeAfter(ctx, 0)()
		_, _, _ = c.client.SendRequest(simulated.RebootRequest, true, nil) // the host answers by dropping the connection
		return nil
	}
	cmd.Sudo, cmd.SudoUser = true, ""
	cmd.ignoresBackground = true // as in "(sleep 1; reboot) &"
	if cmd.Line == "" {
		cmd.Line, cmd.Sh = DefaultReboot, true
	}
	err := c.Run(ctx, cmd)
	const hangUp, kill, terminate = 128 + 1, 128 + 9, 128 + 15
	if exit := ownExit(err); exit != nil && slices.Contains([]int{hangUp, kill, terminate}, exit.Code) || ResultOf(err).Status == Lost {
		return nil
	}
	return err
}

// AwaitBoot logs in, again and again if it must, until the host has a boot id other than old,
// and returns that. With an old of "", any will do. It gives up when ctx ends, or if the host key is refused.
func (r *Remote) AwaitBoot(ctx context.Context, old string) (string, error) {
	var pace patience
	last := errors.New("it did not answer")
	for {
		id, err := r.bootID(ctx)
		switch {
		case err == nil && id != old:
			return id, nil
		case ctx.Err() == nil:
			last = err
		}
		// The connection may die without a word as the host goes down, and then take long to time out.
		r.Disconnect()
		if !errors.Is(err, errNoBootID) && pace.again(ctx, err) {
			continue
		}
		switch {
		case ctx.Err() == nil:
			return "", asFailure(err)
		case !errors.Is(ctx.Err(), context.DeadlineExceeded):
			return "", &Error{Status: Lost, Err: fmt.Errorf("%w while waiting for the host", ErrInterrupted)}
		case old == "":
			return "", &Error{Status: Timeout, Err: fmt.Errorf("its boot id could not be read, so it was not rebooted: %s", last.Error())}
		case last == nil:
			return "", &Error{Status: Timeout, Err: fmt.Errorf("%w: it never went down", ErrReboot)}
		}
		return "", &Error{Status: Timeout, Err: fmt.Errorf("%w: it did not come back: %s", ErrReboot, last.Error())}
	}
}

func (r *Remote) bootID(ctx context.Context) (string, error) {
	conn, err := r.Conn(ctx)
	if err != nil {
		return "", err
	}
	// There is nothing here to stop, so the wait ends with ctx.
	defer conn.closeAfter(ctx, 0)()
	if conn.isSimulated() {
		return conn.simulatedBootID()
	}
	var out tail
	err = conn.Run(ctx, Command{Line: readBootID, Sh: true, ours: true, Stdout: &out})
	if errors.Is(err, ErrRaw) || ownExit(err) != nil && ownExit(err).Code < 128 || err == nil && out.String() == "" {
		return "", errNoBootID
	}
	return out.String(), err
}

func (c *Conn) isSimulated() bool { return string(c.client.ServerVersion()) == simulated.ServerVersion }

func (c *Conn) simulatedBootID() (string, error) {
	defer c.expectAnswer()()
	_, id, err := c.client.SendRequest(simulated.BootIDRequest, true, nil)
	if err != nil {
		return "", c.lost()
	}
	return string(id), nil
}
