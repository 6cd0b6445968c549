package cli

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/roster/fleet"
)

// changeFlags are for the commands that change hosts: run, put and apply.
type changeFlags struct {
	before, after           string
	reboot                  bool
	rebootIf, rebootCommand string
	rebootTimeout           duration
	yes                     bool
}

func (f *changeFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.before, "before", "", "run `COMMAND` on this machine before each host, to drain it")
	flags.StringVar(&f.after, "after", "", "run `COMMAND` on this machine once a host is ok, to put it back")
	flags.BoolVar(&f.reboot, "reboot", false, "reboot each host after the work, and wait until it is back")
	flags.StringVar(&f.rebootIf, "reboot-if", "", "the same, but only where `COMMAND` passes")
	flags.StringVar(&f.rebootCommand, "reboot-command", "", "reboot with `COMMAND`, as root (default shutdown -r now)")
	f.rebootTimeout = duration(fleet.DefaultRebootTimeout)
	flags.Var(&f.rebootTimeout, "reboot-timeout", "`TIME` for a host to go down and come back")
	registerYes(flags, &f.yes)
}

func registerYes(flags *pflag.FlagSet, yes *bool) {
	flags.BoolVar(yes, "yes", false, "do not ask, whatever the option confirm_over says")
}

func (f *changeFlags) reboots() bool { return f.reboot || f.rebootIf != "" }

func (f *changeFlags) check() error {
	switch {
	case f.reboot && f.rebootIf != "":
		return errors.New("--reboot is always, and --reboot-if is not; use one of them")
	case !f.reboots() && f.rebootCommand != "":
		return errors.New("--reboot-command needs --reboot or --reboot-if")
	case f.reboots() && f.rebootTimeout == 0:
		return errors.New("--reboot-timeout cannot be 0")
	}
	return nil
}

func (f *changeFlags) addStages(r *fleet.Rollout) {
	r.Before, r.After = f.before, f.after
	if f.reboots() {
		r.Reboot = &fleet.Reboot{If: f.rebootIf, Command: f.rebootCommand, Timeout: time.Duration(f.rebootTimeout)}
	}
}
