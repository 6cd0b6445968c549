package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/discover"
	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/paths"
	"github.com/cloudroster/roster/internal/spelling"
	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
)

const howToBegin = `there is no config, and the environment has no AWS or Google credentials
  to look around first:  roster --demo ls
  to use EC2:            set AWS_PROFILE, or AWS keys, and AWS_REGION
  to use GCE:            gcloud auth application-default login
  or write providers in  ~/.config/roster/config.yaml`

// load reads everything local that a command needs: config, options and any roster file.
func (a *app) load(cmd *cobra.Command) (err error) {
	switch {
	case a.flags.verbose:
		a.logs.level = slog.LevelDebug
	case a.flags.quiet:
		a.logs.level = slog.LevelError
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
	if a.config, err = config.Load(config.Find(a.flags.config), a.flags.maps, a.Drivers); err != nil {
		return err
	}
	a.log.Debug("config: " + cmp.Or(a.config.Path, "none"))
	for _, warning := range a.config.Warnings {
		a.warn(warning)
	}
	if a.options, err = readOptions(cmd.Flags(), a.config); err != nil {
		return err
	}
	a.pins = cmp.Or(a.pins, filepath.Join(a.options.stateDir, "known_hosts"))
	if err := a.addOverrides(); err != nil {
		return err
	}
	if a.flags.rosterFile != "" {
		return a.readRosterFile()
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
	if c.Path == "" {
		if c.UseEnvironment(a.Drivers); len(c.Providers) == 0 {
			return errors.New(howToBegin)
		}
	}
	if len(c.Providers) == 0 && !slices.ContainsFunc(c.Hosts, func(e *roster.Entry) bool { return e.Address != "" }) {
		return fmt.Errorf("%s has no ec2 or gce provider, and no host with an address; add one, or use --roster-file", c.Path)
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

// inventory names what the hosts come from. Records are kept apart by it.
func (a *app) inventory() string {
	switch {
	case a.flags.demo:
		return "demo"
	case a.flags.rosterFile == "-":
		return "stdin\x00" + a.config.Path
	case a.flags.rosterFile != "":
		return paths.Abs(a.flags.rosterFile) + "\x00" + a.config.Path
	}
	return cmp.Or(a.config.Path, "environment")
}

// lastRunPath tells piped rosters apart by their content, since a name in one says nothing about another.
func (a *app) lastRunPath() string {
	return state.LastRunPath(a.options.stateDir, a.inventory()+a.piped)
}

func (a *app) openFleet(ctx context.Context) (err error) {
	if a.fleet == nil {
		a.fleet, err = discover.Open(ctx, &a.config.Config, discover.Options{
			Drivers: a.Drivers, Timeout: a.options.discoveryTimeout, Prompt: a.prompter(ctx), Log: a.log,
		})
	}
	return err
}
