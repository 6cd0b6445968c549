// Package watch lets many hosts wait on one group in a cloud, with one request for all of them.
package watch

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/base/retry"
	"github.com/cloudroster/roster/providers"
)

const (
	firstInterval = 250 * time.Millisecond
	// interval is the usual time between two reads of a group.
	interval = 5 * time.Second
	// maxAge is how old an answer of Recent may be.
	maxAge = 2 * time.Second
	// outageLimit is how long Await keeps trying to read a group.
	outageLimit = 10 * time.Minute
)

// A Value is the latest state of one group. It is safe for concurrent use.
type Value[T any] struct {
	read func(context.Context) (T, error)
	// reading is a lock. It is a channel so that waiting for it can be canceled.
	reading chan struct{}
	latest  T
	// readAt is when the read of latest began.
	readAt time.Time

	mu        sync.Mutex
	changedAt time.Time
}

// New returns a value that gets its state from read. Callers must not change what they are given.
func New[T any](read func(context.Context) (T, error)) *Value[T] {
	return &Value[T]{read: read, reading: make(chan struct{}, 1)}
}

// Changed must be called after each request that may have changed the group. No earlier read is used after it.
func (v *Value[T]) Changed() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.changedAt = time.Now()
}

// Recent returns a state that is at most a moment old.
func (v *Value[T]) Recent(ctx context.Context) (T, error) {
	v.mu.Lock()
	changedAt := v.changedAt
	v.mu.Unlock()
	if time.Since(changedAt) < maxAge {
		return v.readAfter(ctx, changedAt)
	}
	return v.readAfter(ctx, time.Now().Add(-maxAge))
}

// Fresh returns a state that was read after the call. Callers that come together share one read.
func (v *Value[T]) Fresh(ctx context.Context) (T, error) { return v.readAfter(ctx, time.Now()) }

func (v *Value[T]) readAfter(ctx context.Context, t time.Time) (state T, err error) {
	select {
	case v.reading <- struct{}{}:
		defer func() { <-v.reading }()
	case <-ctx.Done():
		return state, ctx.Err()
	}
	if v.readAt.After(t) {
		return v.latest, nil
	}
	began := time.Now()
	if state, err = v.read(ctx); err != nil {
		return state, err
	}
	v.latest = state
	v.readAt = began
	return state, nil
}

// Await passes each new state to isDone, until that reports true or returns an error. It reports false if the time
// limit passes first. The last state that it tries is read after the limit, since this machine may have slept.
// It keeps going for a while if the reads fail with [providers.ErrTransient] or [providers.ErrThrottled].
func (v *Value[T]) Await(ctx context.Context, limit time.Duration, isDone func(T) (bool, error)) (bool, error) {
	deadline := time.Now().Add(limit)
	backoff := retry.NewBackoff(firstInterval, interval)
	var failingSince time.Time
	for {
		began := time.Now()
		if !backoff.Wait(ctx) {
			return false, ctx.Err()
		}
		state, err := v.readAfter(ctx, began) // another host may have read it during the wait
		if err != nil {
			failingSince = cmp.Or(failingSince, time.Now())
			mayPass := errors.Is(err, providers.ErrTransient) || errors.Is(err, providers.ErrThrottled)
			if mayPass && time.Since(failingSince) < outageLimit {
				continue
			}
			return false, err
		}
		failingSince = time.Time{}
		if done, err := isDone(state); done || err != nil || began.After(deadline) {
			return done, err
		}
	}
}
