package runs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/feature/job"
	"github.com/cloudroster/roster/internal/feature/schedule"
	"github.com/cloudroster/roster/roster"
)

// inputFlags holds the flags that supply a secret or stdin.
// The journal does not store their values, so the user must repeat the flags to resume a run.
type inputFlags struct {
	askSudoPassword, stdin bool
	env, vars              []string
}

func (in *inputFlags) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&in.askSudoPassword, "ask-sudo-pass", false, "ask for the sudo password")
	flags.BoolVar(&in.stdin, "stdin", false, "give each host all of this command's input")
	flags.StringArrayVar(&in.env, "env", nil, "set `KEY[=VALUE]` again, for each key that the run had")
	flags.StringArrayVar(&in.vars, "var", nil, "set `PATH=VALUE` again, for each var that the run had")
}

// takeFromJob supplies the values of env and vars from the job that the run came from, unless flags give them.
// If the job is gone, check asks for the flags.
func (in *inputFlags) takeFromJob(w *factory.Workspace, s *spec.Spec, hosts []*roster.Host) {
	var input spec.Input
	if s.Work.Job != "" {
		if scheduler, err := schedule.Open(w.ScheduleOptions()); err == nil {
			input = scheduler.InputOf(s.Work, hosts)
		}
	} else if d, err := job.Find(w.Fleet.Config(), s.Work.FromJob); err == nil {
		input = d.Input
	}
	if len(in.env)+len(in.vars) == 0 {
		in.env = input.Env
		in.vars = input.Vars
	}
}

// refuseExtra returns an error for a flag that the run did not have.
func (in *inputFlags) refuseExtra(s *spec.Spec) error {
	command := s.Work.CommandOrZero()
	switch {
	case in.stdin && !command.Stdin:
		return errors.New("it had no --stdin")
	case len(in.env) > 0 && len(command.Env) == 0:
		return errors.New("it had no --env")
	case len(in.vars) > 0 && len(s.Work.ApplyOrZero().Vars) == 0:
		return errors.New("it had no --var")
	}
	return nil
}

// check returns an error unless the flags supply all that the run had. The message is written to follow "run ID ".
func (in *inputFlags) check(s *spec.Spec, askPassword bool) error {
	const notKept = "had --%s, and what that gave is not kept; give the flag again"
	command := s.Work.CommandOrZero()
	switch {
	case command.Stdin && !in.stdin:
		return fmt.Errorf(notKept, "stdin")
	case s.Access.AskPassword && !askPassword:
		return fmt.Errorf(notKept, "ask-pass")
	case s.Sudo.AskPassword && !in.askSudoPassword:
		return fmt.Errorf(notKept, "ask-sudo-pass")
	}
	return cmp.Or(checkKeys("env", command.Env, in.env), checkKeys("var", s.Work.ApplyOrZero().Vars, in.vars))
}

// checkKeys returns an error unless the KEY=VALUE entries in given have exactly the keys that the run had.
func checkKeys(flag string, had, given []string) error {
	distinct := func(keys []string) []string { return slices.Compact(slices.Sorted(slices.Values(keys))) }
	if slices.Equal(distinct(had), distinct(spec.Keys(given))) {
		return nil
	}
	keys := cmp.Or(strings.Join(distinct(had), ", "), "nothing") // a job may have gained a key since
	return fmt.Errorf("had --%s for %s; values are not kept, so give the same keys again", flag, keys)
}
