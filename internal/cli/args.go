package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

// splitArgs returns the words before and after "--".
func splitArgs(cmd *cobra.Command, args []string) (before, after []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// usage checks the number of words before any "--". Most commands take no "--", and count all.
func usage(least, most int, dash bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if dash {
			args, _ = splitArgs(cmd, args)
		}
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
		case len(args) > most && dash && cmd.ArgsLenAtDash() < 0:
			return fmt.Errorf("too many arguments, from %q on; put -- before the command, and quote the target\nusage: %s", args[most], cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("too many arguments, from %q on; if the shell expanded a *, quote the target or give one path\nusage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}
