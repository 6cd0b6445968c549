package lazy

import "sync"

// A Map holds one value for each key, which is created when it is first needed. It is safe for concurrent use.
type Map[T any] struct{ entries sync.Map }

// Get returns the value for key. Only the first call for a key runs create.
func (m *Map[T]) Get(key string, create func() T) T {
	entry, ok := m.entries.Load(key)
	if !ok {
		entry, _ = m.entries.LoadOrStore(key, sync.OnceValue(create))
	}
	return entry.(func() T)()
}

// A Cache is a [Map] of values that can fail to load.
type Cache[T any] struct{ loads Map[func() (T, error)] }

// Get returns the value for key. The first call for a key runs load, and later calls return the same value and error.
func (c *Cache[T]) Get(key string, load func() (T, error)) (T, error) {
	return c.loads.Get(key, func() func() (T, error) { return sync.OnceValues(load) })()
}
