// Package cli is the command line. A command parses its flags, calls the engine
// in package fleet or a feature built on it, and prints. This is also the one
// place that chooses exit statuses.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/console"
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

// Command returns the tree of commands, for making manual pages.
func Command() *cobra.Command {
	return newRootCommand(Env{}, &process{Console: console.New(nil, nil, nil, nil)})
}
