package factory

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// SplitArgs returns the words before and after "--".
func SplitArgs(cmd *cobra.Command, args []string) (before, after []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// Args checks that a command has between least and most arguments.
// With dash set, the words after "--" are a command for the hosts, and are not counted.
func Args(least, most int, dash bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if dash {
			args, _ = SplitArgs(cmd, args)
		}
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
		case len(args) > most && dash && cmd.ArgsLenAtDash() < 0:
			return fmt.Errorf("%w, from %q on; put -- before the command, and quote the target\nusage: %s",
				errTooManyArguments, args[most], cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("too many arguments, from %q on; "+
				"if the shell expanded a *, quote the target or give one path\nusage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// takesCommand reports whether cmd takes a command for the hosts after "--".
func takesCommand(cmd *cobra.Command) bool { return strings.Contains(cmd.Use, "-- COMMAND") }

var errTooManyArguments = errors.New("too many arguments")

// StrayWords returns an error if the words parsed so far look like a command for the hosts with no "--" before it.
// In "run @db df -h", the -h is meant for df.
func StrayWords(cmd *cobra.Command) error {
	if !takesCommand(cmd) {
		return nil
	}
	if err := cmd.Args(cmd, cmd.Flags().Args()); errors.Is(err, errTooManyArguments) {
		return err
	}
	return nil
}

// GuardHelpFlags makes -h an error after stray words. Otherwise it would print the help, run nothing, and exit with 0.
func GuardHelpFlags(cmd *cobra.Command) {
	if takesCommand(cmd) {
		cmd.InitDefaultHelpFlag()
		help := cmd.Flags().Lookup("help")
		help.Value = guardedHelp{help.Value, cmd}
	}
	for _, child := range cmd.Commands() {
		GuardHelpFlags(child)
	}
}

// guardedHelp is the value of a --help flag that fails after stray words.
type guardedHelp struct {
	pflag.Value
	cmd *cobra.Command
}

func (h guardedHelp) Set(value string) error { return cmp.Or(StrayWords(h.cmd), h.Value.Set(value)) }

// IsBoolFlag keeps the help from showing a default value.
func (guardedHelp) IsBoolFlag() bool { return true }
