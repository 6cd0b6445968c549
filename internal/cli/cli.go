// Package cli is the command line. A command parses its flags, calls the engine
// in package fleet or a feature built on it, and prints. This is also the one
// place that chooses exit statuses.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/providers"
)

// Env is what the program takes from its process.
type Env struct {
	Args           []string
	Stdin          *os.File
	Stdout, Stderr io.Writer
	// The first signal on Interrupts cancels the command, and the second ends it at once.
	Interrupts <-chan os.Signal
	Drivers    []providers.Driver
	// Version is "" to take it from the build.
	Version string
	// Now is nil for the real clock. Schedules use it.
	Now func() time.Time
}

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

// Main runs one command, and returns its exit status.
func Main(env Env) int {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p := &process{Console: console.New(env.Stdin, env.Stdout, env.Stderr, cancel)}
	defer p.cleanUp()
	done := make(chan error, 1)
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				done <- withStatus(exitFailed, fmt.Errorf("internal error: %v; please report it", fault))
			}
		}()
		done <- newRootCommand(env, p).ExecuteContext(ctx)
	}()
	for caught := true; caught; {
		select {
		case err := <-done:
			return exit(p.Console, err, false)
		case signal := <-env.Interrupts:
			caught = p.catch(signal)
		}
	}
	cancel()
	// Some work, such as parsing or a read from stdin, cannot be cancelled. So wait only a
	// second for the command to end, unless it has remote commands to stop and report.
	for impatience := time.After(time.Second); ; {
		select {
		case err := <-done:
			return exit(p.Console, err, true)
		case <-env.Interrupts:
		case <-impatience:
			if p.dialling.Load() {
				continue
			}
		}
		// The command goes on running while the clean-ups cut its connections, and must not report that.
		p.Mute()
		p.sayLastWords(env.Stderr)
		return exitInterrupted
	}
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

// Command returns the tree of commands, for making manual pages.
func Command() *cobra.Command {
	return newRootCommand(Env{}, &process{Console: console.New(nil, nil, nil, nil)})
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
