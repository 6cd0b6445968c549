package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/options"
	"github.com/cloudroster/roster/internal/report"
	"github.com/cloudroster/roster/sshrun"
)

// runFlags are shared by the commands that log in. Each registers the groups that make sense for it.
type runFlags struct {
	askPass   bool
	keepAlive duration
	// eachAlone lets a key that cannot be loaded fail only the hosts that need it.
	eachAlone bool

	as          sshrun.As
	askSudoPass bool

	canary               int
	batch, maxFail       share
	pause, healthTimeout duration
	health               string
	dryRun               bool

	fold, diff, json bool
	outDir           string
	maxOutput        size
}

func (f *runFlags) registerLogin(flags *pflag.FlagSet) {
	options.AddFlags(flags, "connect_timeout", "host_keys")
	flags.BoolVar(&f.askPass, "ask-pass", false, "ask for the SSH password")
	f.keepAlive.Duration = 10 * time.Second
	flags.Var(&f.keepAlive, "keepalive", "a host that is silent for three times this `TIME` is lost")
}

func (f *runFlags) registerSudo(flags *pflag.FlagSet) {
	flags.BoolVar(&f.as.Sudo, "sudo", false, "do the work under sudo")
	flags.StringVar(&f.as.SudoUser, "sudo-user", "", "do the work as `USER`, under sudo")
	flags.BoolVar(&f.askSudoPass, "ask-sudo-pass", false, "ask for the sudo password")
	flags.BoolVarP(&f.as.TTY, "tty", "t", false, "give the work a terminal")
}

// registerFleet adds the flags of every command that works on many hosts.
func (f *runFlags) registerFleet(flags *pflag.FlagSet) {
	f.registerLogin(flags)
	options.AddFlags(flags, "parallel", "timeout")
	flags.IntVar(&f.canary, "canary", 0, "start with a wave of `N` hosts")
	flags.Var(&f.batch, "batch", "hosts in each wave")
	flags.Var(&f.pause, "pause", "`TIME` between waves")
	flags.Var(&f.maxFail, "max-fail", "start no more hosts once more than this many are not ok (default 0 with waves)")
	flags.StringVar(&f.health, "health", "", "after the work, retry `COMMAND` on the host until it passes")
	f.healthTimeout.Duration = time.Minute
	flags.Var(&f.healthTimeout, "health-timeout", "`TIME` to keep trying --health")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show hosts, logins and waves, and connect to none")
	flags.BoolVar(&f.fold, "fold", false, "show equal output once")
	flags.BoolVar(&f.diff, "diff", false, "show how output differs from the majority's")
	flags.BoolVar(&f.json, "json", false, "print a line of JSON for each host")
	flags.StringVar(&f.outDir, "out-dir", "", "save NAME.stdout, NAME.stderr and NAME.status in `DIR`")
	f.maxOutput.bytes = 1 << 20
	flags.Var(&f.maxOutput, "max-output", "keep this `SIZE` of each stream for --fold, --diff and --json")
}

// check runs before discovery, so that a slip costs no time.
func (f *runFlags) check() error {
	switch {
	case f.fold && f.json || f.diff && f.json:
		return errors.New("--json cannot go with --fold or --diff")
	case f.canary < 0:
		return fmt.Errorf("--canary cannot be %d", f.canary)
	case f.batch.set && f.batch.n == 0:
		return errors.New("--batch cannot be 0")
	case f.pause.Duration > 0 && f.canary == 0 && !f.batch.set:
		return errors.New("--pause is the time between waves, so it needs --canary or --batch")
	}
	f.as.Sudo = f.as.Sudo || f.as.SudoUser != ""
	return nil
}

func (f *runFlags) mode(fallback report.Mode) report.Mode {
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

// runner returns the schedule for a number of hosts.
func (f *runFlags) runner(hosts int) *sshrun.Runner {
	r := &sshrun.Runner{Canary: f.canary, Pause: f.pause.Duration}
	if f.batch.set {
		r.Batch = max(f.batch.of(hosts), 1)
	}
	if f.maxFail.set || r.Canary > 0 || r.Batch > 0 {
		r.MaxFail = new(f.maxFail.of(hosts))
	}
	return r
}
