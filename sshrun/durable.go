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
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/capped"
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

// prepareScript makes the folder $name where a reboot does not clear it. On stdin come $size bytes of script, and then the input.
// dd reads the script a byte at a time, so as to take none of the input with it.
const prepareScript = `umask 077; for place in "$PWD" /var/tmp /tmp; do d=$place/.roster-$name; ` +
	`mkdir "$d" 2>/dev/null || [ -d "$d" -a -O "$d" -a ! -L "$d" ] || continue; ` +
	`{ [ $size = 0 ] || dd bs=1 count=$size 2>/dev/null; } >"$d/script" && [ $(wc -c <"$d/script") -eq $size ] && cat >"$d/in" && ` +
	`: >"$d/out" && : >"$d/err" && printf %s "$d" && exit; rm -rf "$d"; exit 1; done; exit 1`

// detachedScript runs the words after the folder $1. Creating the file pid is the one claim to start it.
const detachedScript = `d=$1; shift; set -C; { echo $$ $(` + readBootID + `) >"$d/pid"; } 2>/dev/null || exit; set +C; trap : TERM; ` +
	`"$@" <"$d/in" >>"$d/out" 2>>"$d/err"; echo $? >"$d/ending" && mv "$d/ending" "$d/status"`

// followScript prints all of the output as it comes. It ends when the command has, or when its process is gone.
const followScript = processTools + `pause() { sleep 0.2 2>/dev/null || sleep 1; }; ` +
	`n=0; until [ -s "$d/pid" ] || [ $n = 150 ]; do n=$((n+1)); sleep 0.02 2>/dev/null || sleep 1; done; read -r pid boot <"$d/pid" || exit 1; ` +
	`[ "$boot" = "$(echo $(` + readBootID + `))" ] || pid=; exec 3<"$d/out" 4<"$d/err"; ` +
	// A follower whose connection has dropped ends with the first of its writes, or else with the command.
	`while :; do running=; [ ! -e "$d/status" ] && [ "$pid" ] && alive $pid && running=yes; cat <&3 && cat <&4 >&2 || exit; [ "$running" ] || exit 0; pause; done`

// Prepare makes the command's folder, and returns its path. It starts nothing, and may be repeated.
func (d Durable) Prepare(ctx context.Context, c *Conn) (dir string, err error) {
	if d.Command.TTY {
		return "", errors.New("a durable command cannot have a terminal")
	}
	var out, said capped.Message
	cmd := d.helper(fmt.Sprintf("name=%s size=%d; %s", shellescape.Quote(d.Name), len(d.Script), prepareScript), "")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = io.MultiReader(bytes.NewReader(d.Script), cmp.Or[io.Reader](d.Command.Stdin, strings.NewReader(""))), &out, &said
	err = c.Run(ctx, cmd)
	if OwnExit(err) != nil {
		err = errors.New("there is no room for the command's files, in the home folder, /var/tmp or /tmp: " + said.String())
	}
	return out.Raw(), err
}

// helper returns a command of sh about the folder dir, which it calls $d.
func (d Durable) helper(script, dir string) Command {
	return Command{Line: "d=" + shellescape.Quote(dir) + "; " + script, Sh: true, As: d.Command.As, Helper: true}
}

// Await starts the command unless it has been started, passes all of its output on, and returns its outcome as [Conn.Run] does.
// If the connection drops, it logs in again. If the deadline of ctx passes, it ends the command.
// If ctx is cancelled, or the host stays away, it leaves the command running: the error then wraps [ErrStillRunning].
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
	// The script first tries to create the pid file. If it can, the command has not started, and now never will.
	script := `set -C; { echo 0 >"$d/pid"; } 2>/dev/null && exit; [ -e "$d/status" ] && exit; read -r leaders boot <"$d/pid" || exit; ` +
		`[ "$boot" = "$(echo $(` + readBootID + `))" ] || exit 0; ` + processTools + killLeaders
	return conn.Run(ctx, d.helper(script, dir)) == nil
}

// Remove deletes the command's folder. Call it only once the outcome is stored.
func (d Durable) Remove(ctx context.Context, c *Conn, dir string) error {
	if path.Base(dir) != ".roster-"+d.Name {
		return fmt.Errorf("%s is not this command's folder", dir)
	}
	return c.Run(ctx, d.helper(`rm -rf "$d"`, dir))
}
