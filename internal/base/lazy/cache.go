package lazy

import "sync"

// A Cache computes the value for each key once. It is safe for concurrent use.
type Cache[T any] struct{ entries sync.Map }

// Get returns the value for key. The first call for a key runs load, and later calls return the same value and error.
func (c *Cache[T]) Get(key string, load func() (T, error)) (T, error) {
	entry, ok := c.entries.Load(key)
	if !ok {
		entry, _ = c.entries.LoadOrStore(key, sync.OnceValues(load))
	}
	return entry.(func() (T, error))()
}
