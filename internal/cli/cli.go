// Package cli is the command line: one file for each command, and the one place that chooses exit statuses.
package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/internal/discover"
	"github.com/cloudroster/roster/internal/options"
	"github.com/cloudroster/roster/providers"
)

// Env is what the program takes from its process.
type Env struct {
	Args           []string
	Stdin          *os.File
	Stdout, Stderr io.Writer
	// Interrupts winds the command down at its first signal, and abandons it at the second.
	Interrupts <-chan os.Signal
	Drivers    []providers.Driver
	// Version is "" to take it from the build.
	Version string
	// Now is nil for the real clock. Schedules use it.
	Now func() time.Time
}

// An app is one invocation.
type app struct {
	Env
	flags   globalFlags
	stdout  *console.Stream
	stderr  *console.Stream
	console *console.Console
	log     *slog.Logger

	// Set by load.
	config  *config.Config
	options options.Values
	pins    string
	// Set by openFleet.
	fleet *discover.Fleet

	// dialling is set once a host may be at work.
	dialling atomic.Bool

	mu       sync.Mutex
	cleanups []func()
}

// Main runs one command, and returns its exit status.
func Main(env Env) int {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	a := newApp(env, cancel)
	done := make(chan error, 1)
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				done <- withStatus(exitFailed, fmt.Errorf("internal error: %v; please report it", fault))
			}
		}()
		done <- a.rootCommand().ExecuteContext(ctx)
	}()
	defer a.cleanUp()
	select {
	case err := <-done:
		return a.exit(err, false)
	case <-env.Interrupts:
		cancel()
	}
	// Only hosts at work are worth waiting for. Parsing, or a read from stdin, does not heed ctx.
	for impatience := time.After(time.Second); ; {
		select {
		case err := <-done:
			return a.exit(err, true)
		case <-env.Interrupts:
			return a.abandon()
		case <-impatience:
			if !a.dialling.Load() {
				return a.abandon()
			}
		}
	}
}

// abandon silences the command, which goes on running while the clean-ups cut its connections.
func (a *app) abandon() int {
	a.console.Mute()
	return exitInterrupted
}

func newApp(env Env, cancel func()) *app {
	if env.Now == nil {
		env.Now = time.Now
	}
	c := console.New(env.Stdin, env.Stdout, env.Stderr, cancel)
	return &app{Env: env, console: c, stdout: c.Stdout, stderr: c.Stderr, log: c.Log}
}

// Command returns the tree of commands, for making manual pages.
func Command() *cobra.Command { return newApp(Env{}, nil).rootCommand() }

// atExit registers work that must be done even if a second interrupt abandons the command.
func (a *app) atExit(cleanup func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cleanups = append(a.cleanups, cleanup)
}

func (a *app) cleanUp() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, cleanup := range slices.Backward(a.cleanups) {
		cleanup()
	}
}

func (a *app) warn(message string) { a.log.Warn(message) }

// warnAlways is for a warning that neither -q nor holdWarnings may hide.
func (a *app) warnAlways(message string) { a.log.Error("warning: " + message) }
