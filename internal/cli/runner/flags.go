package runner

import (
	"cmp"
	"errors"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/cli/columns"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/internal/engine/spec"
)

// Options are those of a command that works on many hosts.
type Options struct {
	// Spec is the run. The flags fill its rollout and sudo, and the command its work.
	Spec spec.Spec

	Limit      units.Share
	RequireAll bool
	DryRun     bool
	Yes        bool
	Output     Output
}

// AddFlags adds the flags that all commands on many hosts share.
func (o *Options) AddFlags(flags *pflag.FlagSet, global *factory.Flags) {
	global.AddLogin(flags)
	global.AddOptions(flags, "parallel", "timeout")
	flags.BoolVar(&o.Spec.Sudo.Enabled, "sudo", false, "do the work under sudo")
	flags.StringVar(&o.Spec.Sudo.User, "sudo-user", "", "do the work as `USER`, under sudo")
	flags.BoolVar(&o.Spec.Sudo.AskPassword, "ask-sudo-pass", false, "ask for the sudo password")
	flags.BoolVarP(&o.Spec.Sudo.TTY, "tty", "t", false, "give the work a terminal")
	o.AddSelectionFlags(flags)
	AddRolloutFlags(flags, &o.Spec.Rollout, false)
	o.Output.AddFlags(flags)
}

// AddSelectionFlags adds --limit, --require-all and --dry-run.
func (o *Options) AddSelectionFlags(flags *pflag.FlagSet) {
	flags.Var(&o.Limit, "limit", "take only the first hosts of the selection")
	flags.BoolVar(&o.RequireAll, "require-all", false, "start nothing if a named host is stopped or absent")
	flags.BoolVar(&o.DryRun, "dry-run", false, "show the work, hosts, logins and waves, and connect to none")
}

// AddChangeFlags adds the further flags of a command that changes hosts.
func (o *Options) AddChangeFlags(flags *pflag.FlagSet) {
	AddRolloutFlags(flags, &o.Spec.Rollout, true)
	o.AddYesFlag(flags)
}

// AddYesFlag adds --yes.
func (o *Options) AddYesFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Yes, "yes", false, "do not ask for confirmation")
}

// AddRolloutFlags adds a flag for each rollout setting. With forChanges, it adds the settings that only apply to
// work that changes hosts, such as --before and --reboot. Otherwise it adds all the other settings.
func AddRolloutFlags(flags *pflag.FlagSet, r *spec.Rollout, forChanges bool) {
	for _, setting := range spec.Settings {
		if setting.ForChanges == forChanges {
			addRolloutFlag(flags, r, setting)
		}
	}
}

// AddSomeRolloutFlags adds the flags of the rollout settings that have the given keys.
func AddSomeRolloutFlags(flags *pflag.FlagSet, r *spec.Rollout, keys ...string) {
	for _, setting := range spec.Settings {
		if slices.Contains(keys, setting.Key) {
			addRolloutFlag(flags, r, setting)
		}
	}
}

func addRolloutFlag(flags *pflag.FlagSet, r *spec.Rollout, setting spec.Setting) {
	flag := flags.VarPF(setting.Field(r), setting.Flag(), "", setting.Usage)
	if flag.Value.Type() == "bool" {
		flag.NoOptDefVal = "true"
	}
}

// Check reports flags that contradict each other.
// It runs before discovery, so that the user does not have to wait to learn of a typo.
func (o *Options) Check() error {
	switch {
	case o.Spec.Work.IsDurable() && o.Spec.Sudo.TTY:
		return errors.New("--durable cannot be used with --tty: a terminal ends with its connection")
	case o.Limit.Given && o.Limit.N == 0:
		return errors.New("--limit cannot be 0")
	}
	return cmp.Or(o.Output.Check(), o.Spec.Rollout.Check())
}

// Output says how results are shown.
type Output struct {
	Fold, Diff, JSON, CSV bool
	// Columns are added to the CSV.
	Columns []string
	Dir     string
	maxSize size
}

// AddFlags adds the flags that choose the output.
func (o *Output) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Fold, "fold", false, "show equal output once")
	flags.BoolVar(&o.Diff, "diff", false, "show how output differs from the majority's")
	flags.BoolVar(&o.JSON, "json", false, "print a line of JSON for each host")
	flags.BoolVar(&o.CSV, "csv", false, "print a row for each host: name, status, exit and output")
	flags.StringSliceVar(&o.Columns, "columns", nil, "with --csv, add a column for each of these `FACTS`")
	flags.StringVar(&o.Dir, "out-dir", "", "save NAME.stdout, NAME.stderr and NAME.status in `DIR`")
	o.maxSize = 1 << 20
	flags.Var(&o.maxSize, "max-output", "keep this `SIZE` of each stream for --fold, --diff, --json and --csv")
}

// Check reports flags that contradict each other.
func (o *Output) Check() error {
	switch {
	case o.JSON && (o.Fold || o.Diff):
		return errors.New("--json cannot be used with --fold or --diff")
	case o.CSV && (o.JSON || o.Fold || o.Diff):
		return errors.New("--csv cannot be used with --json, --fold or --diff")
	case len(o.Columns) > 0 && !o.CSV:
		return errors.New("--columns needs --csv")
	}
	return columns.Check(o.Columns)
}

// Mode returns the output mode that the flags choose, or else fallback.
func (o *Output) Mode(fallback report.Mode) report.Mode {
	switch {
	case o.JSON:
		return report.JSON
	case o.CSV:
		return report.CSV
	case o.Diff:
		return report.Diff
	case o.Fold:
		return report.Fold
	case o.Dir != "":
		return report.Silent
	}
	return fallback
}

// A size is a flag for a number of bytes.
type size int

func (s *size) Type() string { return "size" }

func (s *size) String() string { return humanize.IBytes(uint64(*s)) }

func (s *size) Set(value string) error {
	n, err := humanize.ParseBytes(value)
	if err != nil || n == 0 || n > 1<<30 {
		return errors.New("write a size from 1 to 1GiB, such as 4096, 64KiB or 10MiB")
	}
	*s = size(n)
	return nil
}

// DurableUsage is the help of --durable.
const DurableUsage = "let the command outlive a dropped connection or a killed roster"
