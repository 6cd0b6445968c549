package sshrun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/shscript"
)

// A Durable is a command that survives a dropped connection, a restart of sshd, and the exit of the program that
// started it.
//
// It runs detached, and its output and exit status go to a folder on the host. Call Prepare, store the folder that it
// returns, call Await, and finally call Remove. A later process that has the same Name and folder may call Await again:
// the command starts at most once.
type Durable struct {
	// Name is unique to this run of the command. It consists of letters, digits and '-'.
	Name string
	// Command cannot have a terminal. Its Stdin is read by Prepare.
	Command Command
	// Script, if set, is run in place of the command, whose Line then holds its arguments.
	Script []byte
	// Job, if set, is the same for all runs of one scheduled job. Prepare removes the folders that earlier runs have left.
	Job string
	// Timeout, if set, is how long Await lets the command run.
	Timeout time.Duration
}

// durableReconnectTimeout is how long Await keeps trying to reconnect after it has lost contact with the command.
const durableReconnectTimeout = 10 * time.Minute

// prepareOnce makes one attempt at Prepare.
func (d Durable) prepareOnce(ctx context.Context, c *Conn) (dir string, err error) {
	if d.Command.TTY {
		return "", errors.New("a durable command cannot have a terminal")
	}
	var stdout, stderr capped.Message
	prepare := script("boot_id", "processes", "durable_state", "login_session", "durable_prepare")
	cmd := d.helperCommand(prepare, d.Name, strconv.Itoa(len(d.Script)), d.Job)
	input := cmp.Or[io.Reader](d.Command.Stdin, strings.NewReader(""))
	cmd.Stdin = io.MultiReader(bytes.NewReader(d.Script), input)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err = c.Run(ctx, cmd)
	const logoutKills = 3 // an exit status of the script
	switch exit := CommandExit(err); {
	case exit == nil:
		return stdout.Raw(), err
	case exit.Code == logoutKills:
		return "", ErrLogoutKills
	}
	return "", errors.New("the command's files cannot be written in the home folder, /var/tmp or /tmp: " + stderr.String())
}

// CheckDurable returns [ErrLogoutKills] if a durable command could not outlive its login.
func (c *Conn) CheckDurable(ctx context.Context, as As) error {
	err := c.Run(ctx, Command{Line: script("login_session") + "leave_login_session", Sh: true, As: as, Helper: true})
	if CommandExit(err) != nil {
		return ErrLogoutKills
	}
	return err
}

// Prepare makes the command's folder, and returns its path. It starts nothing, and may be repeated.
// It logs in again if the connection drops, which needs a Stdin that is an io.ReaderAt, or none.
func (d Durable) Prepare(ctx context.Context, r *Remote) (dir string, err error) {
	const maxTries = 3
	input, _ := d.Command.Stdin.(io.ReaderAt)
	canRepeat := input != nil || d.Command.Stdin == nil
	var backoff ReconnectBackoff
	for try := 1; ; try++ {
		conn, err := r.Conn(ctx)
		if err != nil {
			return "", err
		}
		dir, err = d.prepareOnce(ctx, conn)
		if ResultOf(err).Status != Lost || try == maxTries || !canRepeat || !backoff.Wait(ctx, err) {
			return dir, err
		}
		if input != nil { // a reader of its own, because the lost session may still be reading the old one
			d.Command.Stdin = io.NewSectionReader(input, 0, math.MaxInt64)
		}
		r.Disconnect()
	}
}

// helperCommand returns a command that runs an sh script with args, as the durable command's user.
func (d Durable) helperCommand(script string, args ...string) Command {
	return Command{Line: shscript.WithArgs(script, args...), Sh: true, As: d.Command.As, Helper: true}
}

// Await starts the command unless it has already been started, copies all of its output, and returns its outcome as
// [Conn.Run] does. If the connection drops, Await reconnects. If ctx is cancelled, or the host stays unreachable, it
// leaves the command running, and the error wraps [ErrStillRunning].
//
// When Timeout or the deadline of ctx passes, Await looks at the host. It stops the command unless that has finished,
// as it may have while the link was stalled or this machine slept, or is changing packages.
func (d Durable) Await(ctx context.Context, r *Remote, dir string) error {
	f := newFollower(d, dir)
	timed := ctx
	if d.Timeout > 0 {
		var cancel context.CancelFunc
		timed, cancel = context.WithTimeout(ctx, d.Timeout)
		defer cancel()
	}
	err := f.retry(timed, r, f.follow)
	if !errors.Is(err, errDeadline) {
		return err
	}
	if ctx.Err() != nil { // the caller's own deadline leaves only a little time to look
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), stopTimeout+r.connectTimeout)
		defer cancel()
	}
	f.lastContact = time.Now()
	var outcome, processes string
	err = f.retry(ctx, r, func(ctx context.Context, c *Conn) (err error) {
		outcome, processes, err = d.stop(ctx, c, dir)
		return err
	})
	switch {
	case outcome == "installing":
		return installingError(timed, processes)
	case processes != "":
		return survivorsError(timed, processes)
	case err != nil || outcome != "finished":
		return stopError(timed, err == nil)
	}
	if err = f.retry(ctx, r, f.follow); errors.Is(err, errDeadline) {
		return stopError(timed, false)
	}
	return err
}

// retry calls use with one connection after another, until it returns something other than a loss of contact.
// It returns errDeadline if the deadline of ctx passes first.
func (f *follower) retry(ctx context.Context, r *Remote, use func(context.Context, *Conn) error) error {
	var backoff ReconnectBackoff
	for {
		conn, err := r.Conn(ctx)
		if err == nil {
			err = use(ctx, conn)
			if !lostContact(ctx, err) {
				return err
			}
			r.Disconnect()
		}
		// Do not retry a refusal after login: it would only be repeated, and a wrong password may lock the account.
		refused := IsSudoError(err) || errors.Is(err, ErrWrongUser)
		canRetry := !refused && time.Since(f.lastContact) < durableReconnectTimeout
		if canRetry && backoff.Wait(ctx, err) {
			continue
		}
		switch {
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return errDeadline
		case ctx.Err() != nil:
			return stopError(ctx, false)
		default:
			return &Error{Status: Lost, Err: fmt.Errorf("%w, and cannot be followed: %w", ErrStillRunning, err)}
		}
	}
}

// lostContact reports whether err means only that contact with the command was lost, and not that the command ended.
func lostContact(ctx context.Context, err error) bool {
	if err == nil {
		return false
	}
	if ctx.Err() != nil {
		return true
	}
	_, hasStatus := errors.AsType[*Error](err)
	return hasStatus && !errors.Is(err, ErrVanished)
}

var errDeadline = errors.New("the deadline has passed")

// ErrVanished means that a durable command is no longer running, and that its outcome is unknown.
var ErrVanished = errors.New("the command left no exit status")

// stop kills the command if that is necessary and safe. It returns the two parts of what scripts/durable_stop.sh prints.
func (d Durable) stop(ctx context.Context, c *Conn, dir string) (outcome, processes string, err error) {
	var answer capped.Message
	stop := script("boot_id", "processes", "durable_state", "kill", "package_locks", "descendants", "durable_stop")
	cmd := d.helperCommand(stop, dir)
	cmd.Stdout = &answer
	err = c.Run(ctx, cmd)
	outcome, processes, _ = strings.Cut(answer.String(), " ")
	return outcome, processes, err
}

// Remove deletes the command's folder. Call it only once the outcome is stored.
func (d Durable) Remove(ctx context.Context, c *Conn, dir string) error {
	if path.Base(dir) != ".roster-"+d.Name {
		return fmt.Errorf("%s is not this command's folder", dir)
	}
	return c.Run(ctx, d.helperCommand(`rm -rf "$1"`, dir))
}
