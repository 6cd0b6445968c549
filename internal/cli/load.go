package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/internal/discover"
	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/options"
	"github.com/cloudroster/roster/internal/paths"
	"github.com/cloudroster/roster/internal/spelling"
	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
)

// load reads everything local that a command needs: config, options and any roster file.
func (a *app) load(cmd *cobra.Command) (err error) {
	switch {
	case a.flags.verbose:
		a.console.SetVerbosity(console.Verbose)
	case a.flags.quiet:
		a.console.SetVerbosity(console.Quiet)
	}
	// An unset shell variable must not quietly select another fleet, user or action.
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if value := strings.TrimSpace(f.Value.String()); f.Value.Type() == "string" && value == "" ||
			f.Name == "provider" && value == "[]" || f.Name == "port" && value == "0" {
			err = fmt.Errorf("--%s is empty", f.Name)
		}
	})
	if err != nil {
		return err
	}
	if a.flags.demo {
		if err := a.startDemo(); err != nil {
			return err
		}
	}
	a.config, err = config.Open(config.Request{Path: a.flags.config, Maps: a.flags.maps, RosterFile: a.flags.rosterFile, Stdin: a.Stdin, Drivers: a.Drivers, Warn: a.warn})
	if err != nil {
		return err
	}
	if a.flags.demo {
		a.config.Name = "demo"
	}
	a.log.Debug("config: " + cmp.Or(a.config.Path, "none"))
	if a.options, err = options.Resolve(cmd.Flags(), a.config.Options); err != nil {
		return err
	}
	a.pins = cmp.Or(a.pins, filepath.Join(a.options.StateDir, "known_hosts"))
	if err := a.addOverrides(); err != nil {
		return err
	}
	return a.chooseProviders()
}

func (a *app) addOverrides() error {
	f, layer := a.flags, &roster.Layer{Name: "flag"}
	if f.user != "" {
		if !roster.ValidUser(f.user) {
			return fmt.Errorf("--user: %q is not a user name", f.user)
		}
		layer.Users = &roster.Setting[[]string]{Value: []string{f.user}, Origin: roster.Origin{File: "--user"}}
	}
	if f.priv != "" {
		if strings.ContainsFunc(f.priv, escape.IsControl) {
			return errors.New("--priv holds a control character")
		}
		if f.priv != roster.AgentOnly {
			f.priv = paths.Abs(f.priv)
		}
		layer.PrivateKey = &roster.Setting[string]{Value: f.priv, Origin: roster.Origin{File: "--priv"}}
	}
	if f.port != 0 {
		layer.Port = &roster.Setting[int]{Value: int(f.port), Origin: roster.Origin{File: "--port"}}
	}
	a.config.Overrides = []*roster.Layer{layer}
	return nil
}

func (a *app) chooseProviders() error {
	c := a.config
	if c.Entries != nil {
		var names []string
		for _, e := range c.Entries {
			names = append(names, e.Provider)
		}
		return a.checkProviders(names)
	}
	var names []string
	for _, p := range c.Providers {
		names = append(names, p.Name)
	}
	c.Providers = slices.DeleteFunc(c.Providers, func(p *roster.Provider) bool { return !a.wantsProvider(p.Name) })
	return a.checkProviders(names)
}

func (a *app) checkProviders(known []string) error {
	for _, want := range a.flags.providers {
		if !slices.ContainsFunc(known, func(name string) bool { return providerIs(name, want) }) {
			return fmt.Errorf("--provider: unknown provider %q; %s", want, spelling.Suggest(want, known))
		}
	}
	return nil
}

// providerIs lets a salt-cloud alias stand for each of its alias:driver entries.
func providerIs(name, want string) bool { return name == want || strings.HasPrefix(name, want+":") }

func (a *app) wantsProvider(name string) bool {
	return len(a.flags.providers) == 0 || slices.ContainsFunc(a.flags.providers, func(want string) bool { return providerIs(name, want) })
}

// lastRunPath tells piped rosters apart by their content, since a name in one says nothing about another.
func (a *app) lastRunPath() string {
	return state.LastRunPath(a.options.StateDir, a.config.Name+a.config.Digest)
}

func (a *app) openFleet(ctx context.Context) (err error) {
	if a.fleet == nil {
		a.fleet, err = discover.Open(ctx, &a.config.Config, discover.Options{
			Drivers: a.Drivers, Timeout: a.options.DiscoveryTimeout, Prompt: a.console.Prompter(ctx), Log: a.log,
		})
	}
	return err
}
