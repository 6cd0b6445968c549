package runner

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudroster/roster/internal/base/batch"
	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/record"
)

// No two machines' clocks are compared. A runner measures its own silence by its own clock, and stops after freshFor.
// Others measure it by the bucket's clock, and wait for twice as long.
const (
	renewEvery = 20 * time.Second
	freshFor   = time.Minute
	// SilenceLimit is how long a runner must be silent before it counts as dead.
	SilenceLimit = 2 * time.Minute
)

// IsFresh reports whether a write that this process sent at some time still allows it to start something.
// It tests the wall clock too, because the monotonic clock stops while a laptop sleeps.
func IsFresh(sent time.Time) bool {
	return time.Since(sent) < freshFor && time.Since(sent.Round(0)) < freshFor
}

// InBucket returns the registry of a backend that several machines share. prefix is the start of the runners' keys.
func InBucket(b backend.Backend, prefix string) *Registry {
	return newRegistry(leases{backend: b, prefix: prefix})
}

// leases keeps each runner as a record that its process keeps replacing.
type leases struct {
	backend backend.Backend
	prefix  string
}

// A leaseRecord is the stored form of a runner.
type leaseRecord struct {
	record.Header
	// Renewals makes each version's content different.
	Renewals int `json:"renewals"`
	// Revoked is set by another process. The record then stays, because some services would let the runner create it again.
	Revoked bool `json:"revoked,omitempty"`
}

// FormatVersion implements record.Record.
func (*leaseRecord) FormatVersion() int { return 1 }

func (l leases) key(id string) string { return l.prefix + path.Base(id) + ".json" }

// A leaseState is what a lease's record shows.
type leaseState struct {
	version string
	// hasEnded is set if the record is gone or revoked.
	hasEnded bool
	// age is the time since the last renewal.
	age time.Duration
}

func (s leaseState) isSilent() bool { return s.age >= SilenceLimit }

func (l leases) read(id string) (leaseState, error) {
	object, err := l.backend.Get(l.key(id))
	if errors.Is(err, fs.ErrNotExist) {
		return leaseState{hasEnded: true}, nil
	}
	var stored leaseRecord
	_ = record.Decode("", object.Content, &stored) // a damaged lease ends by its silence
	return leaseState{
		version:  object.Version,
		hasEnded: stored.Revoked,
		age:      l.backend.Now().Sub(object.Modified),
	}, err
}

func (l leases) write(id string, r leaseRecord, version string) (string, error) {
	content, _ := record.Encode(&r) // it holds only numbers
	return backend.Put(l.backend, l.key(id), content, version)
}

func (l leases) isAlive(id string) (bool, error) {
	state, err := l.read(id)
	return !state.hasEnded && !state.isSilent(), err
}

func (l leases) silence(id string) time.Duration {
	if state, err := l.read(id); err == nil && state.age > renewEvery*3/2 {
		return state.age.Truncate(time.Second)
	}
	return 0
}

func (l leases) revoke(id string, force bool) error {
	for {
		state, err := l.read(id)
		switch {
		case err != nil || state.hasEnded:
			return err
		case !state.isSilent() && !force:
			return ErrAlive
		}
		if _, err := l.write(id, leaseRecord{Revoked: true}, state.version); !errors.Is(err, backend.ErrConflict) {
			return err
		}
	}
}

// A lease is this process's own.
type lease struct {
	leases leases
	runner *Runner
	// renewedAt is when the last write that succeeded was sent.
	renewedAt atomic.Pointer[time.Time]
	stop      context.CancelFunc
	renewing  sync.WaitGroup

	// renewals lets the callers of renew share a write. Only its writes use count and version.
	renewals batch.Queue[struct{}]
	count    int
	version  string
}

func (l leases) start(_ context.Context, r *Runner) (presence, error) {
	own := &lease{leases: l, runner: r}
	own.renewals.Write = func([]struct{}) error { return own.write() }
	if err := own.renew(); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	own.stop = stop
	own.renewing.Go(func() {
		for retry.Sleep(ctx, renewEvery) {
			if errors.Is(own.renew(), ErrTakenOver) {
				return
			}
		}
	})
	return own, nil
}

func (l *lease) renew() error { return l.renewals.Add(struct{}{}).Wait() }

func (l *lease) write() error {
	for {
		l.count++
		sent := time.Now()
		version, err := l.leases.write(l.runner.ID, leaseRecord{Renewals: l.count}, l.version)
		if err == nil {
			l.version = version
			l.renewedAt.Store(&sent)
		}
		if !errors.Is(err, backend.ErrConflict) {
			return err
		}
		// The other writer has either revoked the lease, or was an earlier renewal that seemed to fail.
		state, err := l.leases.read(l.runner.ID)
		if err != nil {
			return err
		}
		if state.hasEnded {
			_ = l.runner.CutOff(ErrTakenOver)
			return ErrTakenOver
		}
		l.version = state.version
	}
}

func (l *lease) confirm() error {
	for !IsFresh(*l.renewedAt.Load()) {
		if err := l.renew(); err != nil {
			return err
		}
	}
	return nil
}

func (l *lease) end() {
	l.stop()
	l.renewing.Wait()
	_ = l.leases.backend.Delete(l.leases.key(l.runner.ID)) // otherwise it ends by its silence
}
