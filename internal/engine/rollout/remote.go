package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/sshrun"
)

// This file has the stages that wait for something on a real host.

// check runs a command that changes nothing, until tryAgain reports false for its outcome.
// It logs in again if it must, because the work may have restarted sshd or the network.
func check(ctx context.Context, remote *sshrun.Remote, cmd sshrun.Command, tryAgain func(error) bool) error {
	cmd.AllowBackground = true
	for {
		conn, err := remote.Conn(ctx)
		if err == nil {
			err = conn.Run(ctx, cmd)
		}
		if err == nil || !tryAgain(err) {
			return err
		}
	}
}

// Ask runs a test on the host, and reports whether it passed. While the host cannot be reached, it tries again.
// Only exit status 1 is a "no", because the shell and most programs use the higher ones for mistakes.
func Ask(ctx context.Context, remote *sshrun.Remote, test sshrun.Command) (bool, error) {
	var backoff sshrun.ReconnectBackoff
	err := check(ctx, remote, test, func(err error) bool {
		status := sshrun.ResultOf(err).Status
		if status != sshrun.Lost && status != sshrun.Unreachable || !backoff.Wait(ctx, err) {
			return false
		}
		remote.Disconnect()
		return true
	})
	switch exit := sshrun.OwnExit(err); {
	case err == nil:
		return true, nil
	case exit != nil && exit.Code == 1:
		return false, nil
	case errors.Is(ctx.Err(), context.Canceled):
		return false, &sshrun.Error{Status: sshrun.Failed, Err: sshrun.ErrStopped}
	}
	return false, err
}

// AwaitHealth runs a health check every second until it passes. Its error wraps [cause.ErrHealth].
func AwaitHealth(run context.Context, remote *sshrun.Remote, health sshrun.Command, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(run, timeout)
	defer cancel()
	var output capped.Message
	health.Stdout = &output
	health.Stderr = &output
	last := "it did not finish"
	err := check(ctx, remote, health, func(err error) bool {
		if ctx.Err() == nil {
			last = strings.TrimSuffix(err.Error()+": "+output.String(), ": ")
		}
		output.Reset()
		return !sshrun.Refused(err) && retry.Sleep(ctx, time.Second)
	})
	switch {
	case err == nil:
		return nil
	case sshrun.Refused(err):
		return &sshrun.Error{Status: sshrun.Failed, Err: fmt.Errorf("%w: %w", cause.ErrHealth, err)}
	case run.Err() != nil:
		return fmt.Errorf("%w before the run was %w", cause.ErrHealth, sshrun.ErrInterrupted)
	}
	return fmt.Errorf("%w within %s: %s", cause.ErrHealth, timeout, last)
}

// AwaitBoot logs in again and again until the host has a boot id other than old, and returns that id.
// If old is "", any id will do. It gives up when ctx ends, or if the host key is refused.
func AwaitBoot(ctx context.Context, remote *sshrun.Remote, old string) (string, error) {
	var backoff sshrun.ReconnectBackoff
	last := errors.New("it did not answer")
	for {
		id, err := bootID(ctx, remote)
		if err == nil && id != old {
			return id, nil
		}
		if ctx.Err() == nil {
			last = err
		}
		// The connection may die silently as the host goes down, and would then take long to time out.
		remote.Disconnect()
		if !errors.Is(err, sshrun.ErrNoBootID) && backoff.Wait(ctx, err) {
			continue
		}
		if ctx.Err() == nil {
			return "", &sshrun.Error{Status: sshrun.Failed, Err: err}
		}
		return "", bootNotSeen(ctx, old, last)
	}
}

func bootID(ctx context.Context, remote *sshrun.Remote) (string, error) {
	conn, err := remote.Conn(ctx)
	if err != nil {
		return "", err
	}
	return conn.BootID(ctx)
}

// bootNotSeen explains why ctx ended before a new boot id was seen. last is nil if the host still had the old one.
func bootNotSeen(ctx context.Context, old string, last error) error {
	failure := &sshrun.Error{Status: sshrun.Timeout}
	switch {
	case !errors.Is(ctx.Err(), context.DeadlineExceeded):
		failure.Status = sshrun.Lost
		failure.Err = fmt.Errorf("%w while waiting for the host", sshrun.ErrInterrupted)
	case old == "":
		failure.Err = fmt.Errorf("its boot id could not be read, so it was not rebooted: %s", last.Error())
	case last == nil:
		failure.Err = fmt.Errorf("%w: it never went down", cause.ErrReboot)
	default:
		failure.Err = fmt.Errorf("%w: it did not come back: %s", cause.ErrReboot, last.Error())
	}
	return failure
}
