package sshrun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/shscript"
)

// A Durable is a command that outlives its connection, a restart of sshd, and the program that started it.
//
// It runs detached, with its output and exit status going to a folder on the host. Call Prepare,
// store the folder that it returns, call Await, and at last Remove. Any later process that has
// the same Name and that folder may call Await again: the command starts at most once.
type Durable struct {
	// Name is unique to this one start of the command. It is letters, digits and '-'.
	Name string
	// Command cannot have a terminal. Its Stdin is read by Prepare.
	Command Command
	// Script, if set, is run in place of the command, whose Line then holds its arguments.
	Script []byte
}

// durablePatience is how long Await goes on trying after it has lost touch with the command.
const durablePatience = 10 * time.Minute

// Prepare makes the command's folder, and returns its path. It starts nothing, and may be repeated.
func (d Durable) Prepare(ctx context.Context, c *Conn) (dir string, err error) {
	if d.Command.TTY {
		return "", errors.New("a durable command cannot have a terminal")
	}
	var out, said capped.Message
	cmd := d.helper(script("durable_prepare"), d.Name, strconv.Itoa(len(d.Script)))
	cmd.Stdin = io.MultiReader(bytes.NewReader(d.Script), cmp.Or[io.Reader](d.Command.Stdin, strings.NewReader("")))
	cmd.Stdout = &out
	cmd.Stderr = &said
	err = c.Run(ctx, cmd)
	if OwnExit(err) != nil {
		err = errors.New("there is no room for the command's files, in the home folder, /var/tmp or /tmp: " + said.String())
	}
	return out.Raw(), err
}

// helper returns a command that runs a script of sh with some arguments, as the durable command's user.
func (d Durable) helper(script string, args ...string) Command {
	return Command{Line: shscript.WithArgs(script, args...), Sh: true, As: d.Command.As, Helper: true}
}

// Await starts the command unless it has been started, passes all of its output on, and returns its outcome as
// [Conn.Run] does. If the connection drops, it logs in again. If the deadline of ctx passes, it ends the command. If
// ctx is cancelled, or the host stays away, it leaves the command running: the error then wraps [ErrStillRunning].
func (d Durable) Await(ctx context.Context, r *Remote, dir string) error {
	f := newFollower(d, dir)
	var backoff ReconnectBackoff
	for f.heard = time.Now(); ; {
		conn, err := r.Conn(ctx)
		if err == nil {
			err = f.follow(ctx, conn)
			if !cutOff(ctx, err) {
				return err
			}
			r.Disconnect()
		}
		// A host that lets roster in and then refuses will do so again, and a wrong password may lock the account.
		refused := slices.ContainsFunc([]error{ErrSudo, ErrSudoPassword, ErrSudoTTY, ErrWrongUser}, func(cause error) bool { return errors.Is(err, cause) })
		switch {
		case !refused && time.Since(f.heard) < durablePatience && backoff.Wait(ctx, err):
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return stopped(ctx, d.stop(ctx, r, dir))
		case ctx.Err() != nil:
			return stopped(ctx, false)
		default:
			return &Error{Status: Lost, Err: fmt.Errorf("%w, and cannot be followed: %w", ErrStillRunning, err)}
		}
	}
}

// cutOff reports whether err says nothing about the command, but only that contact with it was lost.
func cutOff(ctx context.Context, err error) bool {
	_, classified := errors.AsType[*Error](err)
	return err != nil && (ctx.Err() != nil || classified && !errors.Is(err, errVanished))
}

var errVanished = errors.New("the command's process or files are gone, and it left no exit status; the host may have rebooted")

// stop ends the command, and reports whether it has.
func (d Durable) stop(ctx context.Context, r *Remote, dir string) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout+r.connectTimeout)
	defer cancel()
	conn, err := r.Conn(ctx)
	if err != nil {
		return false
	}
	return conn.Run(ctx, d.helper(script("boot_id", "processes", "kill", "durable_stop"), dir)) == nil
}

// Remove deletes the command's folder. Call it only once the outcome is stored.
func (d Durable) Remove(ctx context.Context, c *Conn, dir string) error {
	if path.Base(dir) != ".roster-"+d.Name {
		return fmt.Errorf("%s is not this command's folder", dir)
	}
	return c.Run(ctx, d.helper(`rm -rf "$1"`, dir))
}
