// Package lazy caches values that take a request or a file read to obtain, so that many hosts can share one fetch.
package lazy

import (
	"context"
	"sync"
)

// A Value caches the result of the first fetch that succeeds. Errors are not cached. The zero Value is ready for use.
type Value[T any] struct {
	once sync.Once
	// lock is a channel instead of a mutex so that waiting for it can be canceled.
	lock  chan struct{}
	value *T
}

// Get returns the cached value, or calls fetch if there is none yet.
// If another caller is fetching, Get waits until that fetch finishes or ctx ends.
func (v *Value[T]) Get(ctx context.Context, fetch func() (T, error)) (value T, err error) {
	v.once.Do(func() { v.lock = make(chan struct{}, 1) })
	select {
	case v.lock <- struct{}{}:
		defer func() { <-v.lock }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if v.value != nil {
		return *v.value, nil
	}
	value, err = fetch()
	if err == nil {
		v.value = &value
	}
	return value, err
}
