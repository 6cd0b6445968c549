package factory

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Process holds what must happen when the command is interrupted or exits. The zero value is ready for use.
type Process struct {
	// dialling is set once a host may be at work.
	dialling atomic.Bool
	// lastWords, if set, returns what to print if the command is abandoned.
	lastWords atomic.Pointer[func() string]
	// catcher, if set, is called for Ctrl-C, which then does not end the command.
	catcher atomic.Pointer[context.CancelFunc]

	mu       sync.Mutex
	cleanups []func()
}

// CatchInterrupts returns a context that Ctrl-C ends. From then on, Ctrl-C never ends the command itself.
func (p *Process) CatchInterrupts(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	p.catcher.Store(&cancel)
	return ctx, cancel
}

// Catch reports whether a signal was taken by CatchInterrupts, and so must not end the command.
func (p *Process) Catch(signal os.Signal) bool {
	catcher := p.catcher.Load()
	if catcher == nil || signal != os.Interrupt {
		return false
	}
	(*catcher)()
	return true
}

// PrintExitMessage prints those that SetLastWords gave.
// It does not wait long, since stderr may be a pipe that nobody reads.
func (p *Process) PrintExitMessage(stderr io.Writer) {
	words := p.lastWords.Load()
	if words == nil {
		return
	}
	said := make(chan struct{})
	go func() {
		_, _ = io.WriteString(stderr, (*words)())
		close(said)
	}()
	select {
	case <-said:
	case <-time.After(200 * time.Millisecond):
	}
}

// AtExit registers work that must be done even if a second interrupt abandons the command.
func (p *Process) AtExit(cleanup func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, cleanup)
}

// CleanUp does the work of AtExit, the latest first.
func (p *Process) CleanUp() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cleanup := range slices.Backward(p.cleanups) {
		cleanup()
	}
}

// SetExitMessage says what to print if the command is abandoned.
func (p *Process) SetExitMessage(words func() string) { p.lastWords.Store(&words) }

// Dialling reports whether a host may be at work.
func (p *Process) Dialling() bool { return p.dialling.Load() }

// CatchesInterrupts reports whether CatchInterrupts has been called.
func (p *Process) CatchesInterrupts() bool { return p.catcher.Load() != nil }
