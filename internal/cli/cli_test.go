package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/feature/syncer"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

func TestExitStatusOfAnError(t *testing.T) {
	for err, want := range map[error]int{
		nil: 0, errors.New("typo"): 2, fleet.ErrConfig: 2, fleet.ErrTarget: 2, fleet.ErrDiscovery: 3, fleet.ErrNoMatch: 4,
		syncer.ErrHook: 1, syncer.ErrNoRecord: 3, fmt.Errorf("wrapped: %w", syncer.ErrRefused): 6, withStatus(9, fleet.ErrNoMatch): 9,
	} {
		if got := statusOf(err); got != want {
			t.Errorf("%v: got %d, want %d", err, got, want)
		}
	}
}

func TestExitStatusOfARunDoesNotDependOnTheOrderOfResults(t *testing.T) {
	for statuses, want := range map[[2]sshrun.Status]int{
		{sshrun.OK, sshrun.OK}: 0, {sshrun.OK, sshrun.Unreachable}: 5, {sshrun.Skipped, sshrun.Unreachable}: 5,
		{sshrun.Failed, sshrun.Unreachable}: 1, {sshrun.Lost, sshrun.Skipped}: 1, {sshrun.Timeout, sshrun.OK}: 1,
	} {
		a, b := statuses[0], statuses[1]
		if worseStatus(worseStatus(exitOK, a), b) != want || worseStatus(worseStatus(exitOK, b), a) != want {
			t.Errorf("%v: want %d", statuses, want)
		}
	}
}

func TestFlagsBecomeARollout(t *testing.T) {
	for args, want := range map[string]string{
		"":                               "batch 0, max-fail none, sudo false",
		"--batch 25% --max-fail 15%":     "batch 2, max-fail 1, sudo false",
		"--batch 1% --max-fail 0":        "batch 1, max-fail 0, sudo false",
		"--batch 3 --sudo-user postgres": "batch 3, max-fail none, sudo true",
		"--batch 101%":                   "or a percentage", "--batch 0": "cannot be 0", "--pause 5": "needs --canary or --batch",
		"--json --fold": "cannot go with", "--max-output 2GiB": "from 1 to 1GiB",
	} {
		var f runFlags
		flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
		f.register(flags)
		err := cmp.Or(flags.Parse(strings.Fields(args)), f.check())
		r, maxFail := f.rollout(job{}, 10), "none"
		if r.MaxFail != nil {
			maxFail = strconv.Itoa(*r.MaxFail)
		}
		got := fmt.Sprintf("batch %d, max-fail %s, sudo %t", r.Batch, maxFail, r.As.Sudo)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", args, got, want)
		}
	}
}

func TestEveryCommandHasHelpThatFitsATerminal(t *testing.T) {
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		if cmd.Runnable() && !cmd.Hidden && !cmd.HasSubCommands() && cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Long + "\n" + cmd.Example) {
			if len(strings.TrimSuffix(line, "\n")) > 80 {
				t.Errorf("%s: this is wider than 80 columns: %s", cmd.CommandPath(), line)
			}
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(Command())
}
