package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/options"
	"github.com/cloudroster/roster/internal/report"
	"github.com/cloudroster/roster/internal/spelling"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// runFlags are shared by the commands that work on many hosts.
type runFlags struct {
	as          sshrun.As
	askSudoPass bool

	limit      share
	requireAll bool

	batchBy              string
	canary               int
	batch, maxFail       share
	pause, healthTimeout duration
	health               string
	dryRun               bool

	outputFlags
	changeFlags
}

func (f *runFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.as.Sudo, "sudo", false, "do the work under sudo")
	flags.StringVar(&f.as.SudoUser, "sudo-user", "", "do the work as `USER`, under sudo")
	flags.BoolVar(&f.askSudoPass, "ask-sudo-pass", false, "ask for the sudo password")
	flags.BoolVarP(&f.as.TTY, "tty", "t", false, "give the work a terminal")
	options.AddFlags(flags, "parallel", "timeout")
	flags.Var(&f.limit, "limit", "take only the first so many of the selected hosts")
	flags.BoolVar(&f.requireAll, "require-all", false, "start nothing if a named host is stopped or absent")
	flags.StringVar(&f.batchBy, "batch-by", "", "let no wave mix values of `FACT`, such as zone")
	flags.IntVar(&f.canary, "canary", 0, "start with a wave of `N` hosts")
	flags.Var(&f.batch, "batch", "hosts in each wave")
	flags.Var(&f.pause, "pause", "`TIME` between waves")
	flags.Var(&f.maxFail, "max-fail", "start no more hosts once more than this many are not ok (default 0 with waves)")
	flags.StringVar(&f.health, "health", "", "after the work, retry `COMMAND` on the host until it passes")
	f.healthTimeout = duration(time.Minute)
	flags.Var(&f.healthTimeout, "health-timeout", "`TIME` to keep trying --health")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show hosts, logins and waves, and connect to none")
	f.outputFlags.register(flags)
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
	case f.canary < 0:
		return fmt.Errorf("--canary cannot be %d", f.canary)
	case f.batch.set && f.batch.n == 0:
		return errors.New("--batch cannot be 0")
	case f.limit.set && f.limit.n == 0:
		return errors.New("--limit cannot be 0")
	case f.batchBy != "" && !roster.IsFact(f.batchBy):
		return fmt.Errorf("--batch-by: unknown fact %q; %s", f.batchBy, spelling.Suggest(f.batchBy, append(roster.FactNames(), "tag."+f.batchBy)))
	case f.pause > 0 && !f.inWaves():
		return errors.New("--pause is the time between waves, so it needs --canary or --batch")
	}
	return f.changeFlags.check()
}

func (f *runFlags) inWaves() bool { return f.canary > 0 || f.batch.set || f.batchBy != "" }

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

// rollout adds the flags to a job's own rollout, for a number of hosts.
func (f *runFlags) rollout(j job, hosts int) fleet.Rollout {
	r := j.rollout
	f.addStages(&r)
	r.BatchBy, r.Canary, r.Pause, r.As = f.batchBy, f.canary, time.Duration(f.pause), f.as
	// --ask-sudo-pass implies --sudo, except in apply, where each host's own sudo setting decides.
	r.As.Sudo = f.as.Sudo || f.as.SudoUser != "" || f.askSudoPass && !r.HostAs
	if f.batch.set {
		r.Batch = max(f.batch.of(hosts), 1)
	}
	if f.maxFail.set {
		r.MaxFail = new(f.maxFail.of(hosts))
	}
	if f.health != "" {
		r.Health = &sshrun.Health{Command: sshrun.Command{Line: f.health, Env: j.env}, Timeout: time.Duration(f.healthTimeout)}
	}
	return r
}
