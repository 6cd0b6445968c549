package sshrun

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/internal/base/shscript"
)

// This file looks at what a command has started, before and after the command is stopped.

// inspectTimeout bounds each look. A host that is slower than that is signalled all the same.
const inspectTimeout = 5 * time.Second

// descendants are the processes of a command that a signal must not reach, or does not reach.
type descendants struct {
	// installer describes a process that is changing packages, if there is one.
	installer string
	// detached holds the PIDs of those that have left the command's process group.
	detached []string
}

// inspect looks at the command's descendants. It finds none if the host cannot tell.
func (p *process) inspect() descendants {
	if p.filter == nil || p.isHelper || p.filter.shellPID.Load() <= 1 {
		return descendants{}
	}
	calls := `find_installer "$1" && keep_reading_output "$1"; echo; find_detached "$1"`
	pid := strconv.FormatInt(p.filter.shellPID.Load(), 10)
	installer, detached, _ := strings.Cut(p.ask(script("processes", "package_locks", "descendants")+calls, pid), "\n")
	return descendants{installer: installer, detached: strings.Fields(detached)}
}

// describe names those of the given processes that are still running.
func (p *process) describe(pids []string) string {
	if len(pids) == 0 {
		return ""
	}
	return p.ask(script("processes")+`describe "$@"`, pids...)
}

// ask returns the output of a helper script, or "" if it does not succeed in time.
// It uses a second session or, if the server refuses that, a second connection.
func (p *process) ask(script string, args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), inspectTimeout)
	defer cancel()
	output := capped.Message{Limit: 16 << 10}
	cmd := Command{Line: shscript.WithArgs(script, args...), Sh: true, As: p.as, Helper: true, Stdout: &output}
	cmd.Mark = ""
	done := make(chan error, 1)
	go func() {
		// Do not pass ctx: if it ended, Run would close the connection that the signals need.
		err := p.conn.Run(context.Background(), cmd)
		if errors.Is(err, ErrNoSession) {
			err = p.conn.runOnSecondConnection(ctx, cmd)
		}
		done <- err
	}()
	select {
	case err := <-done:
		if err == nil {
			return output.Raw()
		}
	case <-ctx.Done():
	}
	return ""
}

// installingError is the error for a command that was left running when ctx ended, because it is changing packages.
func installingError(ctx context.Context, installer string) error {
	message := fmt.Sprintf("%s is changing packages, so the command was left running", installer)
	return unfinishedError(ctx, errs.Reword(ErrInstalling, "%s", message))
}

// survivorsError is the error for a command that was stopped when ctx ended, but whose descendants were not.
func survivorsError(ctx context.Context, survivors string) error {
	return unfinishedError(ctx, errs.Reword(ErrStillRunning, "the command was stopped, but not %s", survivors))
}
