// Package prompting keeps the time that a person takes to answer a question from counting against a timeout.
//
// A process has one terminal, and work may wait for a question that other work has asked, as all the hosts behind a
// bastion wait for its code. So the package's state is global: while any question is open, all of its timers stand still.
package prompting

import (
	"context"
	"sync"
	"time"
)

// A Func asks the user for a secret.
type Func = func(question string) (string, error)

var state struct {
	mu sync.Mutex
	// open counts the questions that are being asked or waiting for their turn, and since is when the first began.
	open  int
	since time.Time
	// waited is the time for which questions were open before that.
	waited time.Duration
}

// Serial returns a function that asks one question at a time, and stops the timers meanwhile. It keeps nil as nil.
func Serial(ask Func) Func {
	if ask == nil {
		return nil
	}
	turn := make(chan struct{}, 1)
	return func(question string) (string, error) {
		defer begin()()
		turn <- struct{}{}
		defer func() { <-turn }()
		return ask(question)
	}
}

func begin() (end func()) {
	state.mu.Lock()
	defer state.mu.Unlock()
	if state.open == 0 {
		state.since = time.Now()
	}
	state.open++
	return func() {
		state.mu.Lock()
		defer state.mu.Unlock()
		state.open--
		if state.open == 0 {
			state.waited += time.Since(state.since)
		}
	}
}

// IsOpen reports whether a question is waiting for its answer.
func IsOpen() bool {
	state.mu.Lock()
	defer state.mu.Unlock()
	return state.open > 0
}

// Now returns the time on a clock that stands still while a question is open. Compare it only with itself.
func Now() time.Time {
	state.mu.Lock()
	defer state.mu.Unlock()
	if state.open > 0 {
		return state.since.Add(-state.waited)
	}
	return time.Now().Add(-state.waited)
}

// Since is like time.Since, for a time from [Now].
func Since(t time.Time) time.Duration { return Now().Sub(t) }

// AfterFunc is like time.AfterFunc, on the clock of [Now].
func AfterFunc(d time.Duration, f func()) (stop func()) {
	const recheck = 100 * time.Millisecond
	began := Now()
	var mu sync.Mutex
	var timer *time.Timer
	stopped := false
	isDue := func() bool {
		mu.Lock()
		defer mu.Unlock()
		left := d - Since(began)
		if left > 0 && !stopped {
			timer.Reset(max(left, recheck))
		}
		return left <= 0 && !stopped
	}
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(d, func() {
		if isDue() {
			f()
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		timer.Stop()
	}
}

// WithTimeout is like context.WithTimeout, on the clock of [Now]. Its deadline moves while a question is open.
func WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	inner, cancel := context.WithCancelCause(parent)
	expire := func() { cancel(context.DeadlineExceeded) }
	if d <= 0 {
		expire()
	}
	stop := AfterFunc(d, expire)
	return &timeoutContext{Context: parent, inner: inner, end: Now().Add(d)}, func() {
		stop()
		cancel(nil)
	}
}

// A timeoutContext ends when inner does, and turns the cause of a timeout into its error.
// It takes its values from the parent. With those of inner, derived contexts would get inner's error instead.
type timeoutContext struct {
	context.Context
	inner context.Context
	// end is on the clock of Now.
	end time.Time
}

func (c *timeoutContext) Deadline() (time.Time, bool) {
	deadline := time.Now().Add(-Since(c.end))
	if parent, ok := c.Context.Deadline(); ok && parent.Before(deadline) {
		return parent, true
	}
	return deadline, true
}

func (c *timeoutContext) Done() <-chan struct{} { return c.inner.Done() }

func (c *timeoutContext) Err() error {
	if context.Cause(c.inner) == context.DeadlineExceeded { //nolint:errorlint // only that very value is a timeout
		return context.DeadlineExceeded
	}
	return c.inner.Err()
}

// AfterFunc lets package context derive from c without a goroutine.
func (c *timeoutContext) AfterFunc(f func()) (stop func() bool) { return context.AfterFunc(c.inner, f) }
