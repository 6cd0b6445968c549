package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/cloudroster/roster/internal/config"
	"github.com/cloudroster/roster/internal/paths"
	"github.com/cloudroster/roster/internal/spelling"
	"github.com/cloudroster/roster/internal/units"
	"github.com/cloudroster/roster/sshrun"
)

// options come from a flag, else ROSTER_<NAME>, else the config.
type options struct {
	parallel                                  int
	timeout, connectTimeout, discoveryTimeout time.Duration
	hostKeys                                  sshrun.Policy // "" if nothing chose one
	stateDir                                  string
}

var policyNames = []string{string(sshrun.AcceptNew), string(sshrun.Strict), string(sshrun.Off)}

// set reads one option. A relative path starts at dir.
func (o *options) set(name, value, dir string) (err error) {
	switch name {
	case "parallel":
		if o.parallel, err = strconv.Atoi(value); err != nil || o.parallel < 1 {
			return fmt.Errorf("%q is not a number of hosts, from 1 up", value)
		}
	case "timeout":
		o.timeout, err = units.Duration(value)
	case "connect_timeout":
		o.connectTimeout, err = positiveDuration(value)
	case "discovery_timeout":
		o.discoveryTimeout, err = positiveDuration(value)
	case "host_keys":
		if o.hostKeys = sshrun.Policy(value); !slices.Contains(policyNames, value) {
			return fmt.Errorf("%q is not a policy; %s", value, spelling.Suggest(value, policyNames))
		}
	case "state_dir":
		o.stateDir = cmp.Or(paths.From(dir, value), o.stateDir)
	}
	return err
}

func positiveDuration(value string) (time.Duration, error) {
	d, err := units.Duration(value)
	if err == nil && d == 0 {
		err = fmt.Errorf("%q is no time at all", value)
	}
	return d, err
}

func readOptions(flags *pflag.FlagSet, c *config.Config) (options, error) {
	o := options{
		parallel: 100, connectTimeout: 15 * time.Second, discoveryTimeout: time.Minute,
		stateDir: paths.XDG("XDG_STATE_HOME", "~/.local/state"),
	}
	// The config does not go through viper, which would lose each value's line.
	v := viper.New()
	v.SetEnvPrefix("roster")
	v.AutomaticEnv()
	for _, name := range config.OptionNames {
		if d := c.Options[name]; d != nil {
			if err := o.set(name, d.Text, filepath.Dir(d.Origin.File)); err != nil {
				return o, d.Origin.Errorf("%s: %w", name, err)
			}
		}
		source := "ROSTER_" + strings.ToUpper(name)
		if flag := flags.Lookup(strings.ReplaceAll(name, "_", "-")); flag != nil && flag.Changed {
			source = "--" + flag.Name
			if err := v.BindPFlag(name, flag); err != nil {
				return o, err
			}
		}
		if v.IsSet(name) {
			if err := o.set(name, v.GetString(name), ""); err != nil {
				return o, fmt.Errorf("%s: %w", source, err)
			}
		}
	}
	return o, nil
}
