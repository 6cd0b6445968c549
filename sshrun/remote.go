package sshrun

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A Remote is a handle on a host. It logs in when a connection is first needed, and again if the connection has
// dropped. Work that holds a Remote can therefore survive a restart of sshd, and successive calls of [Remote.Do] can
// share one connection. Use it from one goroutine at a time.
type Remote struct {
	login LoginFunc
	// connectTimeout bounds one login.
	connectTimeout time.Duration
	conn           *Conn
	// user is the user that first logged in. Reconnecting as another could change whom the work runs as.
	user string

	// started and notes carry the state of the current work from one connection to the next.
	started bool
	notes   []string
}

// A LoginFunc logs in to one host as user or, if that is "", as any of the host's users.
type LoginFunc func(ctx context.Context, user string) (*Conn, error)

// NewRemote returns a handle on a host. It does not log in yet.
func NewRemote(login LoginFunc, connectTimeout time.Duration) *Remote {
	return &Remote{login: login, connectTimeout: connectTimeout}
}

// Conn returns the current connection. It logs in first if there is none, or if it is known to have dropped.
func (r *Remote) Conn(ctx context.Context) (*Conn, error) {
	if r.conn != nil && !r.conn.Dropped() {
		return r.conn, nil
	}
	r.Disconnect()
	conn, err := r.login(ctx, r.user)
	if err != nil && r.started && ctx.Err() != nil {
		return nil, stopError(ctx, false)
	}
	if err != nil {
		return nil, err
	}
	conn.started.Store(r.started)
	conn.notes = slices.Concat(r.notes, conn.takeNotes())
	r.conn = conn
	r.user = conn.client.User()
	return conn, nil
}

// Disconnect drops the connection, if there is one. The next call of Conn logs in again.
func (r *Remote) Disconnect() {
	if r.conn != nil {
		r.conn.Close()
		r.started = r.conn.started.Load()
		r.notes = r.conn.takeNotes()
		r.conn = nil
	}
}

// KeepSpareSession calls [Conn.KeepSpareSession] on the connection, if there is one.
func (r *Remote) KeepSpareSession() {
	if r.conn != nil {
		r.conn.KeepSpareSession()
	}
}

// Do calls work, which uses r, and returns its result. If work panics, the status is Lost. The connection stays open
// for the next call, unless work may have left something running on it.
func (r *Remote) Do(work func() error) (result Result) {
	began := time.Now()
	defer func() {
		if panicked := recover(); panicked != nil {
			result = r.finish(&Error{Status: Lost, Err: fmt.Errorf("internal error: %v", panicked)})
		}
		result.Duration = time.Since(began)
	}()
	return r.finish(work())
}

// finish turns the error of some work into its Result, and resets r for the next call of Do.
func (r *Remote) finish(err error) Result {
	result := ResultOf(err)
	finished := result.Status == OK || result.Exit > 0
	if finished && r.conn != nil && !r.conn.hasLeftovers.Load() {
		r.conn.stopIdleSFTP()
		r.started = r.conn.started.Swap(false)
		r.notes = r.conn.takeNotes()
	} else {
		r.Disconnect()
	}
	// Unreachable and Skipped promise that nothing started, and so that the work is safe to repeat.
	if r.started && (result.Status == Unreachable || result.Status == Skipped) {
		result = ResultOf(&Error{Status: Lost, Err: fmt.Errorf("the work began, and logging in again failed: %w", err)})
	}
	result.Notes = r.notes
	r.started = false
	r.notes = nil
	return result
}
