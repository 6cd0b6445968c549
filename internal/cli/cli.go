// Package cli is the command line. It has a package for each group of commands in the help.
//
// A command is an options struct, which its flags fill, and a run function. That gets the fleet from a
// factory.Factory, calls the engine in package fleet or a feature built on it, and prints.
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
	c := console.New(env.Stdin, env.Stdout, env.Stderr, cancel)
	p := new(factory.Process)
	defer p.CleanUp()
	f := &factory.Factory{Console: c, Process: p, Drivers: env.Drivers, Now: env.Now}
	if f.Now == nil {
		f.Now = time.Now
	}
	done := make(chan error, 1)
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				done <- exit.With(exit.Failed, fmt.Errorf("internal error: %v; please report it", fault))
			}
		}()
		done <- newRootCommand(env, f).ExecuteContext(ctx)
	}()
	for caught := true; caught; {
		select {
		case err := <-done:
			return exit.Report(c, err, false)
		case signal := <-env.Interrupts:
			caught = p.Catch(signal)
		}
	}
	cancel()
	// Some work, such as parsing or a read from stdin, cannot be cancelled. So wait only a
	// second for the command to end, unless it has remote commands to stop and report.
	for impatience := time.After(time.Second); ; {
		select {
		case err := <-done:
			return exit.Report(c, err, true)
		case <-env.Interrupts:
		case <-impatience:
			if p.Dialling() {
				continue
			}
		}
		// The command goes on running while the clean-ups cut its connections, and must not report that.
		c.Mute()
		p.PrintExitMessage(env.Stderr)
		return exit.Interrupted
	}
}

// Command returns the tree of commands, for making manual pages.
func Command() *cobra.Command {
	return newRootCommand(Env{}, &factory.Factory{Console: console.New(nil, nil, nil, nil)})
}
