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

func (h *Health) await(run context.Context, d *Dialer, conn *Conn) error {
	timeout := cmp.Or(h.Timeout, time.Minute)
	ctx, cancel := context.WithTimeout(run, timeout)
	defer cancel()
	defer func() { conn.Close() }()
	last := "it did not finish"
	for {
		var said tail
		err := h.try(ctx, d, &conn, &said)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			if last = err.Error(); said.String() != "" {
				last += ": " + said.String()
			}
		}
		if final(err) {
			return fmt.Errorf("%w: %s", ErrHealth, last)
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

// try logs in again if it must: the job may have restarted the network or the host.
func (h *Health) try(ctx context.Context, d *Dialer, conn **Conn, said *tail) error {
	if (*conn).dead() {
		again, err := d.Dial(ctx, (*conn).target)
		if err != nil {
			return err
		}
		*conn = again
	}
	cmd := h.Command
	cmd.Stdin, cmd.Stdout, cmd.Stderr = nil, said, said
	return (*conn).Run(ctx, cmd)
}
