// Package batch lets many goroutines share one slow write, as a database commits a group of transactions.
package batch

import (
	"sync"
	"time"
)

// A Queue collects items, and passes them to Write in batches, in order. It is safe for concurrent use.
//
// Items that arrive together should share a write. So the queue waits until none has arrived for as long as
// the last write took. That is a round trip for a bucket, and next to nothing for a local disk.
type Queue[T any] struct {
	// Write is never called concurrently.
	Write func(items []T) error
	// Pause, if set, returns how long to rest after a write.
	Pause func() time.Duration

	mu      sync.Mutex
	items   []T
	next    *Ticket
	writing bool
	// quiet is how long to wait for another item. Only the writing goroutine uses it.
	quiet time.Duration
}

// A Ticket stands for one write.
type Ticket struct {
	done chan struct{}
	err  error
}

// Wait returns the error of the write, once that has ended.
func (t *Ticket) Wait() error {
	<-t.done
	return t.err
}

// Add adds an item to the next write.
func (q *Queue[T]) Add(item T) *Ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, item)
	if q.next == nil {
		q.next = &Ticket{done: make(chan struct{})}
	}
	if !q.writing {
		q.writing = true
		go q.writeAll()
	}
	return q.next
}

func (q *Queue[T]) writeAll() {
	const maxQuiet = 100 * time.Millisecond
	for q.hasItems() {
		q.awaitQuiet()
		q.mu.Lock()
		items, ticket := q.items, q.next
		q.items = nil
		q.next = nil
		q.mu.Unlock()

		began := time.Now()
		ticket.err = q.Write(items)
		q.quiet = min(time.Since(began), maxQuiet)
		close(ticket.done)
		if q.Pause != nil {
			time.Sleep(q.Pause())
		}
	}
}

// hasItems reports whether there is anything to write. If not, the writing goroutine must end.
func (q *Queue[T]) hasItems() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.writing = len(q.items) > 0
	return q.writing
}

// awaitQuiet waits while items keep arriving, but only for a few rounds.
func (q *Queue[T]) awaitQuiet() {
	const maxRounds = 6
	for range maxRounds {
		before := q.length()
		time.Sleep(q.quiet)
		if q.length() == before {
			return
		}
	}
}

func (q *Queue[T]) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.items)
}
