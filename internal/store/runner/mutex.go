package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/record"
)

// A mutexRecord is the stored form of a lock in a bucket.
type mutexRecord struct {
	record.Header
	// Runner is the holder, or "" if the lock is free.
	Runner string `json:"runner,omitempty"`
	// Hold is unique to one time that the lock is taken.
	Hold string `json:"hold"`
}

// FormatVersion implements record.Record.
func (*mutexRecord) FormatVersion() int { return 1 }

// A mutex is a lock in a bucket that this process holds, or is about to take.
type mutex struct {
	leases leases
	key    string
	runner *Runner
	hold   string
	// ctx ends the wait for a bucket that is unavailable.
	ctx context.Context
	// version is that of the record which names this process.
	version string
}

func (l leases) lock(ctx context.Context, key string, g *Registry) (io.Closer, error) {
	own, err := g.Hold(ctx)
	if err != nil {
		return nil, err
	}
	m := &mutex{leases: l, key: key, runner: own, hold: rand.Text(), ctx: ctx}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	backoff := retry.NewBackoff(100*time.Millisecond, 2*time.Second)
	for {
		err := m.tryLock()
		if err == nil {
			return m, nil
		}
		isTaken := errors.Is(err, ErrAlive) || errors.Is(err, backend.ErrConflict)
		if isTaken && backoff.Wait(ctx) {
			continue
		}
		own.Release()
		if isTaken {
			err = fmt.Errorf("waiting for the lock %s: %w", l.backend.Where(key), ctx.Err())
		}
		return nil, err
	}
}

func (m *mutex) tryLock() error {
	object, err := m.leases.backend.Get(m.key)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var current mutexRecord
	_ = record.Decode("", object.Content, &current) // a damaged record names no holder
	if current.Runner != "" {
		if err := m.leases.revoke(current.Runner, false); err != nil {
			return err
		}
	}
	m.version, err = m.write(m.runner.ID, object.Version)
	return err
}

func (m *mutex) write(holder, version string) (string, error) {
	content, _ := record.Encode(&mutexRecord{Runner: holder, Hold: m.hold}) // it holds only strings
	return backend.Put(m.leases.backend, m.key, content, version)
}

// Close releases the lock. It keeps trying, because the runner may outlive the lock by hours.
func (m *mutex) Close() error {
	defer m.runner.Release()
	return m.runner.KeepTrying(m.ctx, func() error {
		_, err := m.write("", m.version)
		return backend.IgnoreConflict(err) // an earlier try has succeeded, or the lock has been taken over
	})
}
