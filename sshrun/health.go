package sshrun

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// Health is a command that must pass on a host after its job, before the host counts as OK.
type Health struct {
	// Command is run until it passes. Its streams are not used.
	Command Command
	// Timeout is how long to keep trying. Zero is a minute.
	Timeout time.Duration
	// Interval is the time between tries. Zero is a second.
	Interval time.Duration
}

// Await runs the check until it passes, logging in again if it must: the job may
// have restarted the network or the host. Its error wraps [ErrHealth].
func (h *Health) Await(run context.Context, r *Remote) error {
	timeout := cmp.Or(h.Timeout, time.Minute)
	ctx, cancel := context.WithTimeout(run, timeout)
	defer cancel()
	last := "it did not finish"
	for {
		var said tail
		err := h.try(ctx, r, &said)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			last = err.Error()
			if said.String() != "" {
				last += ": " + said.String()
			}
		}
		if final(err) {
			return asFailure(fmt.Errorf("%w: %w", ErrHealth, err))
		}
		if sleep(ctx, cmp.Or(h.Interval, time.Second)) {
			continue
		}
		if run.Err() != nil {
			return fmt.Errorf("%w before the run was %w", ErrHealth, ErrInterrupted)
		}
		return fmt.Errorf("%w within %s: %s", ErrHealth, timeout, last)
	}
}

func (h *Health) try(ctx context.Context, r *Remote, said *tail) error {
	conn, err := r.Conn(ctx)
	if err != nil {
		return err
	}
	cmd := h.Command
	cmd.Stdin = nil
	cmd.Stdout = said
	cmd.Stderr = said
	cmd.ignoresBackground = true
	return conn.Run(ctx, cmd)
}
