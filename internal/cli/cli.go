// Package cli is the command line. It has a package for each group of commands in the help.
//
// A command is an options struct, which its flags fill, and a run function. The run function gets the fleet from a
// factory.Factory, calls the engine in package fleet or a feature built on it, and prints the outcome.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/cli/exit"
	"github.com/cloudroster/roster/internal/cli/factory"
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
	f := &factory.Factory{
		Console: console.New(env.Stdin, env.Stdout, env.Stderr, cancel),
		Process: new(factory.Process),
		Drivers: env.Drivers,
		Now:     env.Now,
	}
	f.Console.GiveUpAfter(ctx.Done())
	defer f.Process.CleanUp()
	if f.Now == nil {
		f.Now = time.Now
	}
	done := make(chan error, 1)
	go func() {
		defer func() {
			if panicked := recover(); panicked != nil {
				done <- exit.With(exit.Failed, fmt.Errorf("internal error: %v; please report it", panicked))
			}
		}()
		done <- newRootCommand(env, f).ExecuteContext(ctx)
	}()
	for {
		select {
		case err := <-done:
			return exit.Report(f.Console, err, false)
		case signal := <-env.Interrupts:
			if !f.Process.Catch(signal) {
				cancel()
				return awaitCancelled(env, f, done)
			}
		}
	}
}

// awaitCancelled waits for an interrupted command to end, and returns the exit status.
//
// Some work, such as parsing or a read from stdin, cannot be cancelled. So the command gets only a second to end,
// unless it has remote commands to stop and report. A second interrupt always ends the wait.
func awaitCancelled(env Env, f *factory.Factory, done <-chan error) int {
	gracePeriod := time.After(time.Second)
	for {
		select {
		case err := <-done:
			return exit.Report(f.Console, err, true)
		case <-env.Interrupts:
		case <-gracePeriod:
			if f.Process.LoginsStarted() {
				continue
			}
		}
		// The command keeps running while the cleanups close its connections. It must not report them as failures.
		f.Console.Mute()
		f.Process.PrintExitMessage(env.Stderr)
		return exit.Interrupted
	}
}

// Command returns the tree of commands, for making manual pages.
func Command() *cobra.Command {
	return newRootCommand(Env{}, &factory.Factory{Console: console.New(nil, nil, nil, nil)})
}
