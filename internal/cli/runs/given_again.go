package runs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/engine/spec"
)

// givenAgain holds the flags that stand for a secret or for input. The journal does not keep what they gave.
type givenAgain struct {
	askSudoPassword, stdin bool
	env, vars              []string
}

func (g *givenAgain) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&g.askSudoPassword, "ask-sudo-pass", false, "ask for the sudo password")
	flags.BoolVar(&g.stdin, "stdin", false, "give each host all of this command's input")
	flags.StringArrayVar(&g.env, "env", nil, "set `KEY[=VALUE]` again, for each key that the run had")
	flags.StringArrayVar(&g.vars, "var", nil, "set `PATH=VALUE` again, for each var that the run had")
}

// check makes sure that the work will be the same as before. Its error reads on from "run ID".
func (g *givenAgain) check(s *spec.Spec, askPassword bool) error {
	const notKept = "had --%s, and what that gave is not kept; give the flag again"
	command := s.Work.CommandOrZero()
	switch {
	case command.Stdin && !g.stdin:
		return fmt.Errorf(notKept, "stdin")
	case !command.Stdin && g.stdin:
		return errors.New("had no --stdin")
	case s.Access.AskPassword && !askPassword:
		return fmt.Errorf(notKept, "ask-pass")
	case s.Sudo.AskPassword && !g.askSudoPassword:
		return fmt.Errorf(notKept, "ask-sudo-pass")
	}
	return cmp.Or(checkKeys("env", command.Env, g.env), checkKeys("var", s.Work.ApplyOrZero().Vars, g.vars))
}

func checkKeys(flag string, had, given []string) error {
	distinct := func(keys []string) []string { return slices.Compact(slices.Sorted(slices.Values(keys))) }
	if slices.Equal(distinct(had), distinct(spec.Keys(given))) {
		return nil
	}
	keys := cmp.Or(strings.Join(distinct(had), ", "), "nothing")
	return fmt.Errorf("had --%s for %s; values are not kept, so give just those again", flag, keys)
}
