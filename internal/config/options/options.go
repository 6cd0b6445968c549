// Package options resolves the values that a flag, the environment or the config can each set.
//
// One table gives every option its flag, its ROSTER_ variable, its config key
// and its default, which viper applies in that order of precedence.
// Nothing else in a config passes through viper, because it lower-cases keys and reformats numbers.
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
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// Values holds every option.
type Values struct {
	Parallel                                  int
	Timeout, ConnectTimeout, DiscoveryTimeout time.Duration
	// HostKeys is "" if no policy was chosen. Each host's ssh options then decide.
	HostKeys hostkey.Policy
	StateDir string
	// State is the URL of a bucket, or "".
	State string
	// ConfirmOver is the number of hosts above which roster asks for confirmation, or nil if there is no such limit.
	ConfirmOver *int
	History     time.Duration
}

type option struct {
	key, shorthand string
	// If defaultValue is "", the option's field keeps its zero value.
	defaultValue string
	usage        string
	// isPath makes a relative value in the config relative to the folder of the file that contains it.
	isPath bool
	set    func(v *Values, text string) error
}

var table = []option{
	{key: "parallel", shorthand: "j", defaultValue: "100", usage: "`N` hosts at once (also --max-procs)",
		set: func(v *Values, text string) error { return parse(&v.Parallel, hostCount, text) }},
	{key: "timeout", usage: "`TIME` for the work on each host (default none)",
		set: func(v *Values, text string) error { return parse(&v.Timeout, units.Duration, text) }},
	{key: "connect_timeout", defaultValue: "15s", usage: "`TIME` from dial to login",
		set: func(v *Values, text string) error { return parse(&v.ConnectTimeout, positiveDuration, text) }},
	{key: "discovery_timeout", defaultValue: "60s", usage: "`TIME` for the clouds to answer",
		set: func(v *Values, text string) error { return parse(&v.DiscoveryTimeout, positiveDuration, text) }},
	{key: "host_keys", usage: "`POLICY` for unknown host keys: " + strings.Join(Policies, ", ") + ` (default accept-new)`,
		set: func(v *Values, text string) error { return parse(&v.HostKeys, policy, text) }},
	{key: "state_dir", isPath: true, usage: "`DIR` for pinned host keys and records (default ~/.local/state/roster)",
		set: func(v *Values, text string) error {
			v.StateDir = paths.Abs(text)
			return nil
		}},
	{key: "state", usage: "share locks, history and host keys in the bucket at `URL`",
		set: func(v *Values, text string) error { return parse(&v.State, bucketURL, text) }},
	{key: "confirm_over",
		set: func(v *Values, text string) error { return parse(&v.ConfirmOver, threshold, text) }},
	{key: "history", defaultValue: "30d",
		set: func(v *Values, text string) error { return parse(&v.History, units.Duration, text) }},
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

// Given holds the options that were set by flags, as they were typed. "" means that the flag was not given.
type Given struct {
	Parallel         string `json:"parallel,omitempty"`
	Timeout          string `json:"timeout,omitempty"`
	ConnectTimeout   string `json:"connect_timeout,omitempty"`
	DiscoveryTimeout string `json:"discovery_timeout,omitempty"`
	HostKeys         string `json:"host_keys,omitempty"`
	// StateDir and State are never stored with a run, because they are needed to find the run.
	StateDir string `json:"-"`
	State    string `json:"-"`
}

// fields maps the key of each option to its field in g.
func (g *Given) fields() map[string]*string {
	return map[string]*string{
		"parallel":          &g.Parallel,
		"timeout":           &g.Timeout,
		"connect_timeout":   &g.ConnectTimeout,
		"discovery_timeout": &g.DiscoveryTimeout,
		"host_keys":         &g.HostKeys,
		"state_dir":         &g.StateDir,
		"state":             &g.State,
	}
}

// Over returns a copy of g in which each unset option is taken from base.
func (g Given) Over(base Given) Given {
	baseFields := base.fields()
	for key, field := range g.fields() {
		*field = cmp.Or(*field, *baseFields[key])
	}
	return g
}

// Values parses the options that were given. The others are zero, whatever the config and the environment say.
func (g Given) Values() (v Values, _ error) {
	fields := g.fields()
	for _, o := range table {
		if text := fields[o.key]; text != nil && *text != "" {
			if err := o.set(&v, *text); err != nil {
				return v, fmt.Errorf("%s: %w", o.key, err)
			}
		}
	}
	return v, nil
}

// A Flag describes the flag of one option.
type Flag struct {
	Name, Shorthand, Usage string
	// Text points to the field of [Given] that receives the flag's value.
	Text *string
}

// Flag returns the flag of the option with that key.
func (g *Given) Flag(key string) Flag {
	o := table[slices.Index(Keys(), key)]
	usage := o.usage
	if o.defaultValue != "" {
		usage += " (default " + o.defaultValue + ")"
	}
	return Flag{Name: o.flagName(), Shorthand: o.shorthand, Usage: usage, Text: g.fields()[key]}
}

// Defaults returns the default value of every option.
func Defaults() Values {
	v := Values{StateDir: paths.XDG("XDG_STATE_HOME", "~/.local/state")}
	for _, o := range table {
		if o.defaultValue != "" {
			_ = o.set(&v, o.defaultValue) // the table's own values are valid
		}
	}
	return v
}

// Check validates the value of the option with that key.
// It lets a mistake in the config be reported even if a flag or a variable overrides the value.
func Check(key, text string) error { return table[slices.Index(Keys(), key)].set(new(Values), text) }

// Resolve returns the value of every option. configured holds the config's options by key, which have passed [Check].
func Resolve(given Given, configured map[string]*tree.Node) (Values, error) {
	sources := viper.New()
	values := Defaults()
	for _, o := range table {
		source, err := o.bind(sources, given.fields()[o.key], configured[o.key])
		if err != nil {
			return values, err
		}
		if !sources.IsSet(o.key) {
			continue
		}
		if err := o.set(&values, sources.GetString(o.key)); err != nil {
			return values, fmt.Errorf("%s: %w", source, err)
		}
	}
	values.StateDir = cmp.Or(values.StateDir, Defaults().StateDir)
	return values, nil
}

// bind registers each source of the option's value with viper. It returns the name of the flag if the flag was
// given, and otherwise the name of the variable, for use in an error about the value.
func (o option) bind(sources *viper.Viper, flag *string, configured *tree.Node) (source string, err error) {
	if o.defaultValue != "" {
		sources.SetDefault(o.key, o.defaultValue)
	}
	if configured != nil {
		text := configured.Text
		if o.isPath {
			text = paths.From(filepath.Dir(configured.Origin.File), text)
		}
		if err := sources.MergeConfigMap(map[string]any{o.key: text}); err != nil {
			return "", err
		}
	}
	if err := sources.BindEnv(o.key, o.variable()); err != nil {
		return "", err
	}
	if flag == nil || *flag == "" {
		return o.variable(), nil
	}
	sources.Set(o.key, *flag)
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

func bucketURL(text string) (string, error) {
	_, err := backend.ParseURL(text)
	return text, err
}

func policy(text string) (hostkey.Policy, error) {
	if !slices.Contains(Policies, text) {
		return "", fmt.Errorf("%q is not a policy; %s", text, spelling.Suggest(text, Policies))
	}
	return hostkey.Policy(text), nil
}
