package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/internal/cli/rolloutflags"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// runFlags are shared by the commands that work on many hosts.
type runFlags struct {
	as          sshrun.As
	askSudoPass bool

	limit       units.Share
	requireAll  bool
	dryRun, yes bool

	waves rolloutflags.Flags
	outputFlags
}

func (f *runFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.as.Sudo, "sudo", false, "do the work under sudo")
	flags.StringVar(&f.as.SudoUser, "sudo-user", "", "do the work as `USER`, under sudo")
	flags.BoolVar(&f.askSudoPass, "ask-sudo-pass", false, "ask for the sudo password")
	flags.BoolVarP(&f.as.TTY, "tty", "t", false, "give the work a terminal")
	options.AddFlags(flags, "parallel", "timeout")
	flags.Var(&f.limit, "limit", "take only the first so many of the selected hosts")
	flags.BoolVar(&f.requireAll, "require-all", false, "start nothing if a named host is stopped or absent")
	f.waves.Register(flags)
	flags.BoolVar(&f.dryRun, "dry-run", false, "show hosts, logins and waves, and connect to none")
	f.outputFlags.register(flags)
}

func registerYes(flags *pflag.FlagSet, yes *bool) {
	flags.BoolVar(yes, "yes", false, "do not ask, whatever the option confirm_over says")
}

// outputFlags say how results are shown.
type outputFlags struct {
	fold, diff, json bool
	outDir           string
	maxOutput        size
}

func (f *outputFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.fold, "fold", false, "show equal output once")
	flags.BoolVar(&f.diff, "diff", false, "show how output differs from the majority's")
	flags.BoolVar(&f.json, "json", false, "print a line of JSON for each host")
	flags.StringVar(&f.outDir, "out-dir", "", "save NAME.stdout, NAME.stderr and NAME.status in `DIR`")
	f.maxOutput = 1 << 20
	flags.Var(&f.maxOutput, "max-output", "keep this `SIZE` of each stream for --fold, --diff and --json")
}

// check reports flags that contradict each other. It runs before discovery, so that the user does not wait to hear of a typo.
func (f *runFlags) check() error {
	switch {
	case f.fold && f.json || f.diff && f.json:
		return errors.New("--json cannot go with --fold or --diff")
	case f.limit.Given && f.limit.N == 0:
		return errors.New("--limit cannot be 0")
	}
	return f.waves.Check()
}

func (f *outputFlags) mode(fallback report.Mode) report.Mode {
	switch {
	case f.json:
		return report.JSON
	case f.diff:
		return report.Diff
	case f.fold:
		return report.Fold
	case f.outDir != "":
		return report.Silent
	}
	return fallback
}

func (f *runFlags) wantsSudo() bool { return f.as.Sudo || f.as.SudoUser != "" || f.askSudoPass }

// rollout adds the flags to a job's own rollout, for a number of hosts.
func (f *runFlags) rollout(j job, hosts int) fleet.Rollout {
	r := f.waves.AddTo(j.rollout, hosts, j.env)
	r.As = f.as
	// --ask-sudo-pass implies --sudo, except in apply, where each host's own sudo setting decides.
	r.As.Sudo = f.as.Sudo || f.as.SudoUser != "" || f.askSudoPass && !r.HostAs
	return r
}
