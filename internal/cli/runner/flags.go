package runner

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/cli/factory"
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

// DurableUsage is the help of --durable.
const DurableUsage = "let the command outlive a dropped connection or a killed roster"
