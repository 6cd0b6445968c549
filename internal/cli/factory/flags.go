package factory

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
)

// Flags say which fleet a command is about, and how to log in to it.
type Flags struct {
	Config, RosterFile string
	Demo               bool
	Verbose, Quiet     bool
	// Regexp, List and Group say how to read the target.
	Regexp, List, Group bool
	Access              spec.Access
}

// AddGlobal adds the flags of every command.
func (f *Flags) AddGlobal(flags *pflag.FlagSet) {
	flags.StringVarP(&f.Config, "config", "c", "", "config file or folder at `PATH` (also --config-dir)")
	flags.StringVar(&f.RosterFile, "roster-file", "", "take hosts from a roster `FILE`, or - for stdin")
	flags.StringArrayVar(&f.Access.Maps, "map", nil, "salt-cloud map `FILE` (repeatable)")
	flags.StringSliceVar(&f.Access.Providers, "provider", nil, "use only the provider `NAME` (repeatable)")
	flags.BoolVar(&f.Access.AllowPartial, "allow-partial", false, "continue with the sources that answered")
	flags.BoolVar(&f.Demo, "demo", false, "use a small fleet served on this machine")
	f.AddOptions(flags, "state_dir", "state", "discovery_timeout")
	flags.BoolVarP(&f.Verbose, "verbose", "v", false, "say what is being done")
	flags.BoolVarP(&f.Quiet, "quiet", "q", false, "leave out warnings, progress and a summary of success")
	flags.BoolVarP(&f.Regexp, "pcre", "E", false, "the target is a regular expression")
	flags.BoolVarP(&f.List, "list", "L", false, "the target is a list of names")
	flags.BoolVarP(&f.Group, "nodegroup", "N", false, "the target is a group")
	flags.StringVar(&f.Access.User, "user", "", "log in as `USER`")
	flags.StringVar(&f.Access.PrivateKey, "priv", "", "log in with the private key `FILE`")
	flags.Uint16Var(&f.Access.Port, "port", 0, "SSH `PORT`")
}

// AddLogin adds the flags of a command that logs in.
func (f *Flags) AddLogin(flags *pflag.FlagSet) {
	f.AddOptions(flags, "connect_timeout", "host_keys")
	flags.BoolVar(&f.Access.AskPassword, "ask-pass", false, "ask for the SSH password")
	flags.Var(&f.Access.KeepAlive, "keepalive", "a host that is silent for three times this `TIME` is lost (default 10s)")
}

// AddRaw adds --raw.
func (f *Flags) AddRaw(flags *pflag.FlagSet) {
	flags.BoolVar(&f.Access.Raw, "raw", false, "send the line exactly as typed, for a forced command or a host with no sh")
}

// AddOptions adds the flags of the config's options with the given keys.
func (f *Flags) AddOptions(flags *pflag.FlagSet, keys ...string) {
	for _, key := range keys {
		flag := f.Access.Options.Flag(key)
		flags.StringVarP(flag.Text, flag.Name, flag.Shorthand, "", flag.Usage)
	}
}

// RefuseEmptyFlags keeps an unset shell variable from silently selecting another fleet, user or action.
func (f *Factory) RefuseEmptyFlags() (err error) {
	f.parsed.Visit(func(flag *pflag.Flag) {
		if isEmpty(flag) {
			err = fmt.Errorf("--%s is empty", flag.Name)
		}
	})
	return err
}

func isEmpty(flag *pflag.Flag) bool {
	value := strings.TrimSpace(flag.Value.String())
	switch flag.Name {
	case "provider", "columns", "sort":
		return value == "[]"
	case "port":
		return value == "0"
	}
	return flag.Value.Type() == "string" && value == ""
}

// overrides returns the host settings that flags give, which take precedence over the config.
func overrides(a spec.Access, connectTimeout time.Duration) ([]*roster.Layer, error) {
	switch {
	case a.User != "" && !netname.IsUser(a.User):
		return nil, fmt.Errorf("--user: %q is not a user name", a.User)
	case strings.ContainsFunc(a.PrivateKey, escape.IsControl):
		return nil, errors.New("--priv holds a control character")
	}
	key := a.Absolute().PrivateKey
	return []*roster.Layer{{
		Name:           "flag",
		Users:          flagSetting("--user", a.User != "", []string{a.User}),
		PrivateKey:     flagSetting("--priv", key != "", key),
		Port:           flagSetting("--port", a.Port != 0, int(a.Port)),
		Raw:            flagSetting("--raw", a.Raw, true),
		ConnectTimeout: flagSetting("--connect-timeout", a.Options.ConnectTimeout != "", connectTimeout),
	}}, nil
}

func flagSetting[T any](flag string, given bool, value T) *roster.Setting[T] {
	if !given {
		return nil
	}
	return &roster.Setting[T]{Value: value, Origin: roster.Origin{File: flag}}
}
