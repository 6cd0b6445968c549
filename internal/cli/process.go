package cli

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudroster/roster/internal/cli/console"
)

// A process holds a command's streams, and the clean-ups to run when it exits.
type process struct {
	*console.Console
	// dialling is set once a host may be at work.
	dialling atomic.Bool
	// lastWords, if set, returns what to print if the command is abandoned.
	lastWords atomic.Pointer[func() string]
	// catcher, if set, is called for Ctrl-C, which then does not end the command.
	catcher atomic.Pointer[context.CancelFunc]

	mu       sync.Mutex
	cleanups []func()
}

// catchInterrupts returns a context that Ctrl-C ends. From then on, Ctrl-C never ends the command itself.
func (p *process) catchInterrupts(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	p.catcher.Store(&cancel)
	return ctx, cancel
}

func (p *process) catch(signal os.Signal) bool {
	catcher := p.catcher.Load()
	if catcher == nil || signal != os.Interrupt {
		return false
	}
	(*catcher)()
	return true
}

// sayLastWords does not wait long, since stderr may be a pipe that nobody reads.
func (p *process) sayLastWords(stderr io.Writer) {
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

// atExit registers work that must be done even if a second interrupt abandons the command.
func (p *process) atExit(cleanup func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, cleanup)
}

func (p *process) cleanUp() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cleanup := range slices.Backward(p.cleanups) {
		cleanup()
	}
}
