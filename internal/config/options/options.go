// Package options resolves the values that a flag, the environment or the config can each set.
//
// One table gives every option its flag, its ROSTER_ variable, its config key
// and its default, and viper ranks them in that order. Nothing else in a config
// passes through viper, because it lower-cases keys and respells numbers.
package options

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/viper"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// Values holds every option.
type Values struct {
	Parallel                                  int
	Timeout, ConnectTimeout, DiscoveryTimeout time.Duration
	// HostKeys is "" if nothing chose a policy, which leaves it to each host's ssh options.
	HostKeys hostkey.Policy
	StateDir string
	// ConfirmOver is nil if no number of hosts calls for a question.
	ConfirmOver *int
	History     time.Duration
}

type option struct {
	key, shorthand string
	// fallback is the default. With none, the option's field stays zero.
	fallback string
	usage    string
	// isPath makes a relative value in the config start at the file that holds it.
	isPath bool
	set    func(v *Values, text string) error
}

var table = []option{
	{key: "parallel", shorthand: "j", fallback: "100", usage: "`N` hosts at once (also --max-procs)",
		set: func(v *Values, text string) error { return parse(&v.Parallel, hostCount, text) }},
	{key: "timeout", usage: "`TIME` for the work on each host (default none)",
		set: func(v *Values, text string) error { return parse(&v.Timeout, units.Duration, text) }},
	{key: "connect_timeout", fallback: "15s", usage: "`TIME` from dial to login",
		set: func(v *Values, text string) error { return parse(&v.ConnectTimeout, positiveDuration, text) }},
	{key: "discovery_timeout", fallback: "60s", usage: "`TIME` for the clouds to answer",
		set: func(v *Values, text string) error { return parse(&v.DiscoveryTimeout, positiveDuration, text) }},
	{key: "host_keys", usage: "`POLICY` for unknown host keys: " + strings.Join(Policies, ", ") + ` (default accept-new)`,
		set: func(v *Values, text string) error { return parse(&v.HostKeys, policy, text) }},
	{key: "state_dir", isPath: true, usage: "`DIR` for pinned host keys and records (default ~/.local/state/roster)",
		set: func(v *Values, text string) error { v.StateDir = paths.Abs(text); return nil }},
	{key: "confirm_over", set: func(v *Values, text string) error { return parse(&v.ConfirmOver, threshold, text) }},
	{key: "history", fallback: "30d", set: func(v *Values, text string) error { return parse(&v.History, units.Duration, text) }},
}

// Policies are the values of host_keys.
var Policies = []string{string(hostkey.AcceptNew), string(hostkey.Strict), string(hostkey.Off)}

func (o option) flagName() string { return strings.ReplaceAll(o.key, "_", "-") }

func (o option) variable() string { return "ROSTER_" + strings.ToUpper(o.key) }

// Keys returns the config key of every option.
func Keys() []string {
	var keys []string
	for _, o := range table {
		keys = append(keys, o.key)
	}
	return keys
}

// Given holds the options that flags set, as they were typed. "" is not given.
type Given struct {
	Parallel         string `json:"parallel,omitempty"`
	Timeout          string `json:"timeout,omitempty"`
	ConnectTimeout   string `json:"connect_timeout,omitempty"`
	DiscoveryTimeout string `json:"discovery_timeout,omitempty"`
	HostKeys         string `json:"host_keys,omitempty"`
	// StateDir is never stored with a run, because it is needed to find the run.
	StateDir string `json:"-"`
}

// fields returns each field under its option's key.
func (g *Given) fields() map[string]*string {
	return map[string]*string{
		"parallel":          &g.Parallel,
		"timeout":           &g.Timeout,
		"connect_timeout":   &g.ConnectTimeout,
		"discovery_timeout": &g.DiscoveryTimeout,
		"host_keys":         &g.HostKeys,
		"state_dir":         &g.StateDir,
	}
}

// Over returns g, with each option that it does not give taken from base.
func (g Given) Over(base Given) Given {
	baseFields := base.fields()
	for key, field := range g.fields() {
		*field = cmp.Or(*field, *baseFields[key])
	}
	return g
}

// A Flag describes the flag of one option.
type Flag struct {
	Name, Shorthand, Usage string
	// Text is the field that takes its value.
	Text *string
}

// Flag returns the flag of the option with that key.
func (g *Given) Flag(key string) Flag {
	o := table[slices.Index(Keys(), key)]
	usage := o.usage
	if o.fallback != "" {
		usage += " (default " + o.fallback + ")"
	}
	return Flag{o.flagName(), o.shorthand, usage, g.fields()[key]}
}

// Defaults returns the values that hold when nothing sets any.
func Defaults() Values {
	v := Values{StateDir: paths.XDG("XDG_STATE_HOME", "~/.local/state")}
	for _, o := range table {
		if o.fallback != "" {
			_ = o.set(&v, o.fallback) // the table's own values are valid
		}
	}
	return v
}

// Check reports a mistake in the value of the option with that key, even if something else would outrank it.
func Check(key, text string) error { return table[slices.Index(Keys(), key)].set(new(Values), text) }

// Resolve returns every option. Configured holds the config's options by key, each checked already.
func Resolve(given Given, configured map[string]*tree.Node) (Values, error) {
	ranked := viper.New()
	values := Defaults()
	for _, o := range table {
		source, err := o.bind(ranked, given.fields()[o.key], configured[o.key])
		if err != nil {
			return values, err
		}
		if !ranked.IsSet(o.key) {
			continue
		}
		if err := o.set(&values, ranked.GetString(o.key)); err != nil {
			return values, fmt.Errorf("%s: %w", source, err)
		}
	}
	values.StateDir = cmp.Or(values.StateDir, Defaults().StateDir)
	return values, nil
}

// bind shows viper each place that may set the option. It returns the name of the
// flag or variable that will win, for a message about its value.
func (o option) bind(ranked *viper.Viper, flag *string, configured *tree.Node) (source string, err error) {
	if o.fallback != "" {
		ranked.SetDefault(o.key, o.fallback)
	}
	if configured != nil {
		text := configured.Text
		if o.isPath {
			text = paths.From(filepath.Dir(configured.Origin.File), text)
		}
		if err := ranked.MergeConfigMap(map[string]any{o.key: text}); err != nil {
			return "", err
		}
	}
	if err := ranked.BindEnv(o.key, o.variable()); err != nil {
		return "", err
	}
	if flag == nil || *flag == "" {
		return o.variable(), nil
	}
	ranked.Set(o.key, *flag)
	return "--" + o.flagName(), nil
}

func parse[T any](field *T, read func(string) (T, error), text string) (err error) {
	*field, err = read(text)
	return err
}

func hostCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a number of hosts, from 1 up", text)
	}
	return n, nil
}

func threshold(text string) (*int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return nil, fmt.Errorf("%q is not a number of hosts", text)
	}
	return &n, nil
}

func positiveDuration(text string) (time.Duration, error) {
	d, err := units.Duration(text)
	if err == nil && d == 0 {
		err = fmt.Errorf("%q must be more than zero", text)
	}
	return d, err
}

func policy(text string) (hostkey.Policy, error) {
	if !slices.Contains(Policies, text) {
		return "", fmt.Errorf("%q is not a policy; %s", text, spelling.Suggest(text, Policies))
	}
	return hostkey.Policy(text), nil
}
