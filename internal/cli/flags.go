package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/roster"
)

// globalFlags say which fleet a command is about, and how to log in to it.
type globalFlags struct {
	config, rosterFile string
	maps, providers    []string
	allowPartial, demo bool
	verbose, quiet     bool
	regex, list, group bool
	user, priv         string
	port               uint16

	// Only the commands that log in have these.
	askPass   bool
	raw       bool
	keepAlive units.DurationFlag
}

func (f *globalFlags) register(flags *pflag.FlagSet) {
	flags.StringVarP(&f.config, "config", "c", "", "config file or folder at `PATH` (also --config-dir)")
	flags.StringVar(&f.rosterFile, "roster-file", "", "take hosts from a roster `FILE`, or - for stdin")
	flags.StringArrayVar(&f.maps, "map", nil, "salt-cloud map `FILE` (repeatable)")
	flags.StringSliceVar(&f.providers, "provider", nil, "use only the provider `NAME` (repeatable)")
	flags.BoolVar(&f.allowPartial, "allow-partial", false, "go on with the sources that answered")
	flags.BoolVar(&f.demo, "demo", false, "use a small fleet served on this machine")
	options.AddFlags(flags, "state_dir", "discovery_timeout")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "say what is being done")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "leave out warnings, progress and a summary of success")
	flags.BoolVarP(&f.regex, "pcre", "E", false, "the target is a regular expression")
	flags.BoolVarP(&f.list, "list", "L", false, "the target is a list of names")
	flags.BoolVarP(&f.group, "nodegroup", "N", false, "the target is a group")
	flags.StringVar(&f.user, "user", "", "log in as `USER`")
	flags.StringVar(&f.priv, "priv", "", "log in with the private key `FILE`")
	flags.Uint16Var(&f.port, "port", 0, "SSH `PORT`")
}

func (f *globalFlags) registerLogin(flags *pflag.FlagSet) {
	options.AddFlags(flags, "connect_timeout", "host_keys")
	flags.BoolVar(&f.askPass, "ask-pass", false, "ask for the SSH password")
	f.keepAlive = units.DurationFlag(10 * time.Second)
	flags.Var(&f.keepAlive, "keepalive", "a host that is silent for three times this `TIME` is lost")
}

func (f *globalFlags) registerRaw(flags *pflag.FlagSet) {
	flags.BoolVar(&f.raw, "raw", false, "send the line exactly as typed, for a forced command or a host with no sh")
}

// target returns the first of args in the target language, as -E, -L or -N means it, or "*" if there is none.
func (f *globalFlags) target(args []string) (string, error) {
	switch {
	case len(args) == 0 && (f.regex || f.list || f.group):
		return "", errors.New("-E, -L and -N need a target")
	case len(args) == 0:
		return "*", nil
	case f.regex && f.list || f.regex && f.group || f.list && f.group:
		return "", errors.New("use only one of -E, -L and -N")
	case f.regex:
		return "E@" + target.Quote(args[0]), nil
	case f.group:
		return "N@" + target.Quote(args[0]), nil
	case f.list:
		return "L@" + target.Quote(strings.Join(strings.Fields(args[0]), ",")), nil
	}
	return args[0], nil
}

// overrides returns the host settings that flags give, which outrank all others.
func (f *globalFlags) overrides(timeoutGiven bool, connectTimeout time.Duration) ([]*roster.Layer, error) {
	switch {
	case f.user != "" && !roster.ValidUser(f.user):
		return nil, fmt.Errorf("--user: %q is not a user name", f.user)
	case strings.ContainsFunc(f.priv, escape.IsControl):
		return nil, errors.New("--priv holds a control character")
	}
	key := f.priv
	if key != roster.AgentOnly {
		key = paths.Abs(key)
	}
	return []*roster.Layer{{
		Name:           "flag",
		Users:          flagSetting("--user", f.user != "", []string{f.user}),
		PrivateKey:     flagSetting("--priv", key != "", key),
		Port:           flagSetting("--port", f.port != 0, int(f.port)),
		Raw:            flagSetting("--raw", f.raw, true),
		ConnectTimeout: flagSetting("--connect-timeout", timeoutGiven, connectTimeout),
	}}, nil
}

func flagSetting[T any](flag string, given bool, value T) *roster.Setting[T] {
	if !given {
		return nil
	}
	return &roster.Setting[T]{Value: value, Origin: roster.Origin{File: flag}}
}
