// Package rolloutflags turns the flags that shape a rollout into one. Commands and scheduled jobs share them.
package rolloutflags

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/base/shellsyntax"
	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// Flags say in which waves hosts start, and what is done around the work.
type Flags struct {
	batchBy        string
	canary         int
	batch, maxFail units.Share
	pause          units.DurationFlag
	stages
}

type stages struct {
	before, after, health        string
	reboot                       bool
	rebootIf, rebootCommand      string
	healthTimeout, rebootTimeout units.DurationFlag
}

// Register adds the flags of every command that works on many hosts.
func (f *Flags) Register(flags *pflag.FlagSet) {
	flags.IntVar(&f.canary, "canary", 0, "start with a wave of `N` hosts, and stop if one fails")
	flags.Var(&f.batch, "batch", "hosts in each wave (default 1 with --before or a reboot)")
	flags.StringVar(&f.batchBy, "batch-by", "", "let no wave mix values of `FACT`, such as zone")
	flags.Var(&f.pause, "pause", "`TIME` between waves")
	flags.Var(&f.maxFail, "max-fail", "start no more hosts once more than this many are not ok (default 0 with waves)")
	flags.StringVar(&f.health, "health", "", "after the work, retry `COMMAND` on the host until it passes")
	f.healthTimeout = units.DurationFlag(time.Minute)
	flags.Var(&f.healthTimeout, "health-timeout", "`TIME` to keep trying --health")
}

// RegisterChanges adds those that go only with work that changes hosts.
func (f *Flags) RegisterChanges(flags *pflag.FlagSet) {
	flags.StringVar(&f.before, "before", "", "run `COMMAND` on this machine before each host, to drain it")
	flags.StringVar(&f.after, "after", "", "run `COMMAND` on this machine once a host is ok, to put it back")
	flags.BoolVar(&f.reboot, "reboot", false, "reboot each host after the work, and wait until it is back")
	flags.StringVar(&f.rebootIf, "reboot-if", "", "the same, but only where `COMMAND` passes")
	flags.StringVar(&f.rebootCommand, "reboot-command", "", "reboot with `COMMAND`, as root (default shutdown -r now)")
	f.rebootTimeout = units.DurationFlag(fleet.DefaultRebootTimeout)
	flags.Var(&f.rebootTimeout, "reboot-timeout", "`TIME` for a host to go down and come back")
}

// Check reports flags that contradict each other.
func (f *Flags) Check() error {
	switch {
	case f.canary < 0:
		return fmt.Errorf("--canary cannot be %d", f.canary)
	case f.batch.Given && f.batch.N == 0:
		return errors.New("--batch cannot be 0")
	case f.batchBy != "" && !roster.IsFact(f.batchBy):
		return fmt.Errorf("--batch-by: unknown fact %q; did you mean %q?", f.batchBy, spelling.Fact(f.batchBy, roster.FactNames()))
	case f.pause > 0 && !f.InWaves():
		return errors.New("--pause is the time between waves, so it needs --canary or --batch")
	case f.reboot && f.rebootIf != "":
		return errors.New("--reboot is always, and --reboot-if is not; use one of them")
	case !f.Reboots() && f.rebootCommand != "":
		return errors.New("--reboot-command needs --reboot or --reboot-if")
	case f.Reboots() && f.rebootTimeout == 0:
		return errors.New("--reboot-timeout cannot be 0")
	}
	return nil
}

// InWaves reports whether the hosts start in more than one wave, if there are enough of them.
// A drain or a reboot implies waves of one.
func (f *Flags) InWaves() bool {
	return f.canary > 0 || f.batch.Given || f.batchBy != "" || f.before != "" || f.Reboots()
}

// Coupled reports whether one host's start depends on how the others fare.
func (f *Flags) Coupled() bool { return f.InWaves() || f.maxFail.Given }

// Reboots reports whether any host may be rebooted.
func (f *Flags) Reboots() bool { return f.reboot || f.rebootIf != "" }

// DropStages leaves only the waves, for a run that changes nothing after all.
func (f *Flags) DropStages() { f.stages = stages{} }

// AddTo returns r with the flags added, for a number of hosts. Env is for the health check.
func (f *Flags) AddTo(r fleet.Rollout, hosts int, env []string) fleet.Rollout {
	r.BatchBy, r.Canary, r.Pause, r.Before, r.After = f.batchBy, f.canary, time.Duration(f.pause), f.before, f.after
	if f.batch.Given {
		r.Batch = max(f.batch.Of(hosts), 1)
	}
	if f.maxFail.Given {
		r.MaxFail = new(f.maxFail.Of(hosts))
	}
	if f.Reboots() {
		r.Reboot = &fleet.Reboot{If: f.rebootIf, Command: f.rebootCommand, Timeout: time.Duration(f.rebootTimeout)}
	}
	if f.health != "" {
		r.Health = &fleet.Health{Command: f.health, Env: env, Timeout: time.Duration(f.healthTimeout)}
	}
	return r
}

// IsRollout reports whether the flags ask for waves, hooks or a reboot.
func (f *Flags) IsRollout() bool { return f.InWaves() || f.after != "" }

// CheckCommand refuses a command that reboots its host in a rollout. roster would not wait for such a host,
// so every wave would be down at once, and each host would be checked and restored while it shuts down.
func (f *Flags) CheckCommand(command string) error {
	if !f.IsRollout() {
		return nil
	}
	if reboot := shellsyntax.FindReboot(command); reboot != "" {
		return fmt.Errorf("the rollout would not wait for %.60q, so its hosts could all be down at once; "+
			"take that out of the command, and use --reboot or --reboot-if", reboot)
	}
	return nil
}
