package lazy

import "sync"

// A Cache computes each value once, for any number of goroutines.
type Cache[T any] struct{ entries sync.Map }

// Get returns the value under key, from load if it is the first to ask.
func (c *Cache[T]) Get(key string, load func() (T, error)) (T, error) {
	entry, ok := c.entries.Load(key)
	if !ok {
		entry, _ = c.entries.LoadOrStore(key, sync.OnceValues(load))
	}
	return entry.(func() (T, error))()
}
