package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/cli/history"
	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/internal/demo"
	"github.com/cloudroster/roster/internal/feature/render"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// An opener turns the flags that commands share into a workspace.
type opener struct {
	*process
	drivers []providers.Driver
	flags   globalFlags
	// These are the answers to --ask-pass and --ask-sudo-pass.
	password, sudoPassword roster.Secret
	keepConnections        bool
	// resuming is set while resume runs the command that began a run.
	resuming *resuming

	// resume opens the fleet twice, so what can be had only once is kept here.
	demo        *demo.Demo
	rosterInput []byte
}

// A workspace is an open fleet, with the config and the target that a command was given.
type workspace struct {
	fleet   *fleet.Fleet
	config  *config.Config
	options options.Values
	store   *store.Store
	// target is "*" if none was given.
	target      string
	targetGiven bool
}

// open reads everything local, and checks the target, which is the first of args if there is one. It asks no cloud.
func (o *opener) open(cmd *cobra.Command, args []string) (*workspace, error) {
	o.setVerbosity()
	if err := refuseEmptyFlags(cmd.Flags()); err != nil {
		return nil, err
	}
	w, err := o.loadConfig(cmd.Flags())
	if err != nil {
		return nil, err
	}
	w.fleet, err = fleet.New(w.config, w.options, w.store, fleet.Options{
		Drivers: o.drivers, Providers: o.flags.providers, AllowPartial: o.flags.allowPartial, KeepAlive: time.Duration(o.flags.keepAlive),
		Prompt: o.Prompter(cmd.Context()), Log: o.Log, KeepConnections: o.keepConnections,
	})
	if err != nil {
		return nil, err
	}
	o.atExit(w.fleet.Close)
	w.targetGiven = len(args) > 0
	w.target, err = o.flags.target(args)
	if err != nil {
		return nil, err
	}
	if o.resuming != nil { // its hosts are those of the run, whatever the target would select now
		return w, nil
	}
	return w, w.fleet.CheckTarget(w.target)
}

func (o *opener) setVerbosity() {
	switch {
	case o.flags.verbose:
		o.SetVerbosity(console.Verbose)
	case o.flags.quiet:
		o.SetVerbosity(console.Quiet)
	}
}

func (w *workspace) runs() history.Runs { return history.Open(w.store) }

// refuseEmptyFlags keeps an unset shell variable from quietly selecting another fleet, user or action.
func refuseEmptyFlags(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(f *pflag.Flag) {
		value := strings.TrimSpace(f.Value.String())
		if f.Value.Type() == "string" && value == "" || slices.Contains([]string{"provider", "columns", "sort"}, f.Name) && value == "[]" || f.Name == "port" && value == "0" {
			err = fmt.Errorf("--%s is empty", f.Name)
		}
	})
	return err
}

func (o *opener) loadConfig(flags *pflag.FlagSet) (w *workspace, err error) {
	w = new(workspace)
	request := config.Request{
		Path: o.flags.config, Maps: o.flags.maps, RosterFile: o.flags.rosterFile, Stdin: o.Stdin, Drivers: o.drivers,
		Warn: func(message string) { o.Log.Warn(message) },
	}
	if o.flags.demo {
		if request.Path != "" || request.RosterFile != "" || len(request.Maps) > 0 {
			return nil, errors.New("--demo brings its own config and hosts; leave out --config, --map and --roster-file")
		}
		if err := o.enterDemo(); err != nil {
			return nil, err
		}
		o.demo.Resumable = flags.Changed("state-dir")
		// Even with --state-dir, the pins stay with the demo: its hosts have new keys each time.
		request.Path = o.demo.ConfigDir
	}
	if o.rosterInput != nil {
		request.Stdin = bytes.NewReader(o.rosterInput)
	}
	w.config, err = config.Open(request)
	if err != nil {
		return nil, configError{err}
	}
	if o.flags.demo {
		w.config.Name = store.FleetName{Name: "demo", AsGiven: "demo"} // its path is new each time
	}
	o.Log.Debug("config: " + cmp.Or(w.config.Path, "none"))
	w.options, err = options.Resolve(flags, w.config.Options)
	if err != nil {
		return nil, err
	}
	w.store = store.Open(w.options.StateDir, w.config.Name)
	if o.flags.demo {
		w.store.PinsFile = filepath.Join(o.demo.Home, "known_hosts")
	}
	w.config.Overrides, err = o.flags.overrides(flags.Changed("connect-timeout"), w.options.ConnectTimeout)
	return w, err
}

// A configError is a mistake in a file, as opposed to one on the command line.
type configError struct{ error }

func (e configError) Unwrap() error { return e.error }

func (o *opener) enterDemo() (err error) {
	if o.demo != nil {
		return nil
	}
	o.demo, err = demo.Enter()
	if err == nil {
		o.atExit(o.demo.Close)
	}
	return err
}

// refusePartial is for commands whose result is kept, or acted on, as if it were the whole fleet.
func (o *opener) refusePartial(cmd *cobra.Command) error {
	if o.flags.allowPartial {
		return fmt.Errorf("%s does not take --allow-partial", cmd.CommandPath())
	}
	return nil
}

func (o *opener) rosterWriter(w *workspace, style render.Style) render.Writer {
	return render.Writer{Style: style, Config: w.config, Drivers: o.drivers, Store: w.store, Log: o.Log}
}

// someHosts returns the target's hosts, reachable or not, for a command that only looks at them. There is at least one.
func (w *workspace) someHosts(ctx context.Context, q fleet.Query) ([]*roster.Host, error) {
	q.Target = w.target
	found, err := w.fleet.List(ctx, q)
	if err != nil {
		return nil, err
	}
	if len(found.Hosts) == 0 {
		return nil, found.NoMatch()
	}
	return found.Hosts, nil
}
