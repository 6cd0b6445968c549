// Package runner tells a process that is still working from one that has died.
//
// A process that holds a lock or writes a journal names its [Runner] there. With a local folder, a runner is a locked
// file, which the system releases when the process dies. With a bucket it is a lease, which the process keeps renewing.
package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/internal/store/backend"
)

// A Registry holds the runners of all the processes that share a state. It is safe for concurrent use.
type Registry struct {
	// Warn, if set, is told when a runner begins to wait for a bucket that is unavailable.
	Warn func(message string)

	method method

	// changing is held while a runner starts or ends. It is a channel and not a mutex, because that can take a request.
	changing chan struct{}
	// own stands for this process while holds is not zero. All its runs share one, and so one open file or one lease.
	own   atomic.Pointer[Runner]
	holds int
}

func newRegistry(m method) *Registry { return &Registry{method: m, changing: make(chan struct{}, 1)} }

// A method is a way to keep runners: files, or leases.
type method interface {
	start(ctx context.Context, r *Runner) (presence, error)
	isAlive(id string) (bool, error)
	silence(id string) time.Duration
	// revoke makes sure that a runner never acts again. It returns ErrAlive if it is alive, unless force can end it.
	revoke(id string, force bool) error
	lock(ctx context.Context, key string, g *Registry) (io.Closer, error)
}

// A presence is what shows that one runner is alive.
type presence interface {
	// confirm returns nil if no other process can take the runner for dead in the near future.
	confirm() error
	end()
}

// ErrAlive means that a runner is alive.
var ErrAlive = errors.New("its process is alive")

// Hold returns this process's runner. Call its Release once for each call.
func (g *Registry) Hold(ctx context.Context) (_ *Runner, err error) {
	g.changing <- struct{}{}
	defer func() { <-g.changing }()
	if g.holds == 0 {
		r := &Runner{ID: rand.Text(), registry: g}
		if r.presence, err = g.method.start(ctx, r); err != nil {
			return nil, err
		}
		g.own.Store(r)
	}
	g.holds++
	return g.own.Load(), nil
}

// IsAlive reports whether the process with a runner is alive. It takes the id of a runner that has been started.
func (g *Registry) IsAlive(id string) (bool, error) {
	if own := g.own.Load(); own != nil && own.ID == id && own.Err() == nil {
		return true, nil
	}
	return g.method.isAlive(id)
}

// Silence returns how long a runner has been silent, if it has missed a sign of life. Otherwise it returns 0.
func (g *Registry) Silence(id string) time.Duration { return g.method.silence(id) }

// Revoke makes sure that a runner which seems dead stays so, since it may only have stalled.
// It returns [ErrAlive] if the runner is alive after all.
func (g *Registry) Revoke(id string) error { return g.method.revoke(id, false) }

// TakeOver is like Revoke, but does not wait until a runner with a lease has been silent.
func (g *Registry) TakeOver(id string) error { return g.method.revoke(id, true) }

// lockTimeout bounds the wait in Lock.
const lockTimeout = time.Minute

// Lock waits until no other process holds the lock with a key. Close the result to release the lock.
// A process that stalls may lose it, and its runner with it.
func (g *Registry) Lock(ctx context.Context, key string) (io.Closer, error) {
	return g.method.lock(ctx, key, g)
}

// A Runner stands for one process. It is safe for concurrent use.
type Runner struct {
	ID string

	registry *Registry
	presence presence
	cutOff   atomic.Pointer[error]
	// waiting is how many calls of KeepTrying are waiting.
	waiting atomic.Int32
}

// Release ends one hold. The runner ends with the last.
func (r *Runner) Release() {
	g := r.registry
	g.changing <- struct{}{}
	defer func() { <-g.changing }()
	g.holds--
	if g.holds == 0 {
		g.own.Store(nil)
		r.presence.end()
	}
}

// Err returns why the process may start nothing more, or nil. The error wraps [cause.ErrCutOff].
func (r *Runner) Err() error {
	if err := r.cutOff.Load(); err != nil {
		return *err
	}
	return nil
}

// ErrTakenOver is the error of a runner that has been revoked.
var ErrTakenOver = fmt.Errorf("%w: someone has taken the run over", cause.ErrCutOff)

// CutOff makes Err return an error from now on. It returns Err.
func (r *Runner) CutOff(err error) error {
	r.cutOff.CompareAndSwap(nil, &err)
	return r.Err()
}

// Confirm returns nil if the process may start something now. Otherwise it returns Err, or the error of ctx.
func (r *Runner) Confirm(ctx context.Context) error { return r.KeepTrying(ctx, r.presence.confirm) }

// outageLimit is how long a run waits for a bucket that is unavailable.
const outageLimit = 2 * time.Minute

// KeepTrying calls write until the bucket is available, or ctx ends. If that takes too long, the runner is cut off.
// A runner that has been cut off does not call write.
func (r *Runner) KeepTrying(ctx context.Context, write func() error) error {
	backoff := retry.NewBackoff(time.Second, 5*time.Second)
	var deadline time.Time
	for r.Err() == nil {
		err := write()
		switch {
		case !errors.Is(err, backend.ErrUnavailable):
			return err
		case deadline.IsZero():
			deadline = time.Now().Add(outageLimit)
			defer r.beginWaiting(err)()
		case time.Now().After(deadline):
			return r.CutOff(fmt.Errorf("%w, because the bucket has been unavailable for two minutes", cause.ErrCutOff))
		}
		if !backoff.Wait(ctx) {
			return ctx.Err()
		}
	}
	return r.Err()
}

func (r *Runner) beginWaiting(cause error) (end func()) {
	if isFirst := r.waiting.Add(1) == 1; isFirst && r.registry.Warn != nil {
		r.registry.Warn("the bucket is unavailable, so no stage starts; roster keeps trying for two minutes: " + cause.Error())
	}
	return func() { r.waiting.Add(-1) }
}
