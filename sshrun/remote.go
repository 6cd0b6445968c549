package sshrun

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A Remote is a host that is logged in to when a connection is needed, and again
// if that one has dropped. Work that holds a Remote can therefore outlast a
// restart of sshd, and one connection can serve one job after another.
// Use it from one goroutine at a time.
type Remote struct {
	login LoginFunc
	// connectTimeout bounds one login.
	connectTimeout time.Duration
	conn           *Conn
	// user is the one that was let in. Logging in again as any other could change who does the work.
	user string

	// These hold what the current job's earlier connections saw.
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
		return nil, stopped(ctx, false)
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
		r.conn.stopIdleSFTP()
		r.started = r.conn.started.Swap(false)
		r.notes = r.conn.takeNotes()
	} else {
		r.Disconnect()
	}
	// These two statuses promise that nothing began, and so that the job is safe to repeat.
	if r.started && (result.Status == Unreachable || result.Status == Skipped) {
		result = ResultOf(&Error{Status: Lost, Err: fmt.Errorf("the work began, and logging in again failed: %w", err)})
	}
	result.Notes = r.notes
	r.started = false
	r.notes = nil
	return result
}
