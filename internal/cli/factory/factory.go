// Package factory holds what every command needs: the streams, the global flags, and the way to open the fleet.
package factory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/demo"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/providers"
)

// A Factory gives a command its streams and its global flags, and opens the fleet for it.
// It reads no file until Open is called.
type Factory struct {
	Console *console.Console
	Process *Process
	Drivers []providers.Driver
	// Now is the clock of the schedules.
	Now   func() time.Time
	Flags Flags

	parsed *pflag.FlagSet
	// demo and config are cached, because resume opens the fleet twice, and a roster on stdin can be read only once.
	demo   *demo.Demo
	config *config.Config
	maps   []string // the salt-cloud maps that config was read with
	// namesOnStdin reads the target "-", only once.
	namesOnStdin func() (string, error)
}

// Parsed records a command's parsed flags, and applies --verbose and --quiet. Call it before Open.
func (f *Factory) Parsed(flags *pflag.FlagSet) {
	f.parsed = flags
	switch {
	case f.Flags.Verbose:
		f.Console.SetVerbosity(console.Verbose)
	case f.Flags.Quiet:
		f.Console.SetVerbosity(console.Quiet)
	}
}

// OpenOptions say how a command uses its fleet.
type OpenOptions struct {
	// Access, if set, is used in place of Flags.Access.
	Access *spec.Access
	// Unattended is for a command that must never prompt, such as one run from cron.
	Unattended bool
	// KeepConnections keeps logins and unlocked keys from one run to the next.
	KeepConnections bool
	// ReadsStdin is for a command that reads standard input, so that its target cannot come from there.
	ReadsStdin bool
}

// Open reads the config and the other local files, and checks the target. It makes no cloud request.
// The target is the first of args, or "*" if there is none.
func (f *Factory) Open(ctx context.Context, args []string, o OpenOptions) (*Workspace, error) {
	if err := f.RefuseEmptyFlags(); err != nil {
		return nil, err
	}
	w := &Workspace{factory: f, Access: *cmp.Or(o.Access, &f.Flags.Access), TargetGiven: len(args) > 0}
	if !o.Unattended {
		w.prompt = f.Console.Prompter()
	}
	if err := w.open(ctx, o.KeepConnections); err != nil {
		return nil, err
	}
	f.Process.AtExit(w.Fleet.Close)
	if o.ReadsStdin && len(args) > 0 && args[0] == FromStdin {
		return nil, errors.New("the target - reads names from standard input, which this command needs for itself")
	}
	if f.namesOnStdin == nil {
		f.namesOnStdin = sync.OnceValues(func() (string, error) { return readNames(f.Console.Stdin) })
	}
	var err error
	if w.Target, err = f.Flags.target(args, f.namesOnStdin); err != nil {
		return nil, err
	}
	return w, w.Fleet.CheckTarget(w.Target)
}

// A ConfigError is a mistake in a file, as opposed to one on the command line.
type ConfigError struct{ error }

func (e ConfigError) Unwrap() error { return e.error }

// loadConfig reads the config with the given salt-cloud maps. It returns the cached config unless the maps differ.
func (f *Factory) loadConfig(maps []string) (*config.Config, error) {
	if f.config != nil && slices.Equal(f.maps, maps) {
		return f.config, nil
	}
	request := config.Request{
		Path:       f.Flags.Config,
		Maps:       maps,
		RosterFile: f.Flags.RosterFile,
		Stdin:      f.Console.Stdin,
		Drivers:    f.Drivers,
		Warn:       func(message string) { f.Console.Log.Warn(message) },
	}
	if f.Flags.Demo {
		if request.Path != "" || request.RosterFile != "" || len(maps) > 0 {
			return nil, errors.New("--demo brings its own config and hosts; leave out --config, --map and --roster-file")
		}
		if err := f.enterDemo(); err != nil {
			return nil, err
		}
		request.Path = f.demo.ConfigDir
	}
	if f.config != nil { // reuse the roster file's entries, which may have come from stdin
		request.RosterFile = ""
		request.Entries = f.config.Entries
	}
	c, err := config.Open(request)
	switch {
	case err != nil:
		return nil, ConfigError{err}
	case f.config != nil:
		c.Name = f.config.Name
	case f.Flags.Demo:
		c.Name = store.FleetName{Name: "demo", AsGiven: "demo"} // its path is new each time
	}
	f.Console.Log.Debug("config: " + cmp.Or(c.Path, "none"))
	f.config = c
	f.maps = maps
	return c, nil
}

func (f *Factory) enterDemo() (err error) {
	if f.demo, err = demo.Enter(); err != nil {
		return err
	}
	f.demo.Resumable = f.Flags.Access.Options.StateDir != ""
	f.Process.AtExit(f.demo.Close)
	return nil
}

// RefuseDemoSudo returns an error if sudo is wanted under --demo.
func (f *Factory) RefuseDemoSudo(sudo bool) error {
	if f.Flags.Demo && sudo {
		return errors.New("--sudo is refused with --demo, because it would be sudo on this machine")
	}
	return nil
}

// RefusePartial returns an error if --allow-partial was given.
// It is for a command whose result is saved, or acted on, as if it covered the whole fleet.
func (f *Factory) RefusePartial(command string) error {
	if f.Flags.Access.AllowPartial {
		return fmt.Errorf("roster %s does not take --allow-partial", command)
	}
	return nil
}
