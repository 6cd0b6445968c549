package sshrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A Remote is a host that is logged in to when a connection is needed, and again
// if that one has dropped. Work that holds a Remote can therefore outlast a
// restart of sshd, and one connection can serve one job after another.
// Use it from one goroutine at a time.
type Remote struct {
	dialer *Dialer
	target *Target
	conn   *Conn
	// user is the one that was let in. Logging in again as any other could change who does the work.
	user string

	// These hold what the current job's earlier connections saw.
	started bool
	notes   []string
}

// Remote returns a handle on t. It does not log in yet.
func (d *Dialer) Remote(t *Target) *Remote { return &Remote{dialer: d, target: t} }

// Conn returns the current connection. It logs in first if there is none, or if it is known to have dropped.
func (r *Remote) Conn(ctx context.Context) (*Conn, error) {
	if r.conn != nil && !r.conn.dead() {
		return r.conn, nil
	}
	r.Disconnect()
	conn, err := r.dial(ctx)
	if err != nil && r.started && ctx.Err() != nil {
		return nil, stopped(ctx, false)
	}
	if err != nil {
		return nil, err
	}
	conn.started.Store(r.started)
	conn.notes = slices.Concat(r.notes, conn.takeNotes())
	r.conn, r.user = conn, conn.client.User()
	return conn, nil
}

func (r *Remote) dial(ctx context.Context) (*Conn, error) {
	if r.user == "" {
		return r.dialer.Dial(ctx, r.target)
	}
	return r.dialer.dial(ctx, r.target, []string{r.user})
}

// Disconnect drops the connection, if there is one. The next call of Conn logs in again.
func (r *Remote) Disconnect() {
	if r.conn != nil {
		r.conn.Close()
		r.started, r.notes, r.conn = r.conn.started.Load(), r.conn.takeNotes(), nil
	}
}

// Do runs one job, which uses r, and returns its result. A job that panics is Lost.
// The connection stays open for the next job, unless this one may have left something on it.
func (r *Remote) Do(job func() error) (result Result) {
	began := time.Now()
	defer func() {
		if fault := recover(); fault != nil {
			result = r.finish(&Error{Status: Lost, Err: fmt.Errorf("internal error: %v", fault)})
		}
		result.Duration = time.Since(began)
	}()
	return r.finish(job())
}

func (r *Remote) finish(err error) Result {
	result := ResultOf(err)
	if r.conn != nil && !r.conn.busy.Load() && (result.Status == OK || result.Exit > 0) {
		r.conn.stopIdleFiles()
		r.started, r.notes = r.conn.started.Swap(false), r.conn.takeNotes()
	} else {
		r.Disconnect()
	}
	// These two statuses promise that nothing began, and so that the job is safe to repeat.
	if r.started && (result.Status == Unreachable || result.Status == Skipped) {
		result = ResultOf(&Error{Status: Lost, Err: fmt.Errorf("the work began, and logging in again failed: %w", err)})
	}
	if errors.Is(err, ErrHealth) {
		result.Exit = 0 // the work's own status
	}
	result.Notes, r.started, r.notes = r.notes, false, nil
	return result
}

// Test runs a command that changes nothing, and reports whether it passed. If the host is away, as while sshd
// restarts, it is tried again until ctx ends. Only exit status 1 is a "no":
// the shell and most programs use the higher ones for mistakes.
func (r *Remote) Test(ctx context.Context, cmd Command) (bool, error) {
	cmd.ignoresBackground = true
	for pace := new(patience); ; {
		conn, err := r.Conn(ctx)
		if err == nil {
			err = conn.Run(ctx, cmd)
		}
		if exit := ownExit(err); err == nil || exit != nil && exit.Code == 1 {
			return err == nil, nil
		}
		if status := ResultOf(err).Status; status != Lost && status != Unreachable || !pace.again(ctx, err) {
			if errors.Is(ctx.Err(), context.Canceled) {
				return false, stopped(ctx, true)
			}
			return false, err
		}
		r.Disconnect()
	}
}
