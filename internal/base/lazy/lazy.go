// Package lazy holds values that take a request or a read to learn, so that many hosts need only one.
package lazy

import (
	"context"
	"sync"
)

// A Value is fetched by the first caller whose fetch succeeds. Its zero value is ready for use.
type Value[T any] struct {
	once  sync.Once
	turn  chan struct{}
	value *T
}

// Get returns the value, and fetches it if that has not been done.
// It waits for another caller's fetch only until ctx ends.
func (v *Value[T]) Get(ctx context.Context, fetch func() (T, error)) (value T, err error) {
	v.once.Do(func() { v.turn = make(chan struct{}, 1) })
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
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
