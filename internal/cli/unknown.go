package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/cli/factory"
)

// This file words the errors for a command or a flag that does not exist.

// otherNames maps what other tools call a command to roster's name for it.
var otherNames = map[string]string{
	"list": "ls", "hosts": "ls", "inventory": "ls", "generate": "gen", "exec": "run", "cmd": "run",
	"cp": "put", "copy": "put", "scp": "put", "upload": "put", "download": "get", "fetch": "get",
	"login": "ssh", "connect": "ssh", "tunnel": "forward", "upgrade": "patch", "update": "patch",
	"log": "history", "logs": "history", "check": "doctor", "describe": "explain", "retry": "resume",
	"remove": "rm", "delete": "rm",
}

// refuseUnknownCommands makes a word after cmd, or after any of its groups of commands, an error with a suggestion.
func refuseUnknownCommands(cmd *cobra.Command) {
	if !cmd.HasSubCommands() {
		return
	}
	cmd.Args = unknownCommand
	for _, child := range cmd.Commands() {
		refuseUnknownCommands(child)
	}
}

// unknownCommand returns an error if there are any args. Cobra would have taken the first if it were a subcommand.
func unknownCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	meant := commandMeantBy(parent, args[0])
	if meant == nil {
		return fmt.Errorf("unknown command %.80q; see %s --help", args[0], parent.CommandPath())
	}
	path := meant.CommandPath()
	if meant.IsAdditionalHelpTopicCommand() {
		path = "roster help " + meant.Name()
	}
	return fmt.Errorf("unknown command %.80q; did you mean %q?", args[0], path)
}

func commandMeantBy(parent *cobra.Command, word string) *cobra.Command {
	commands := slices.DeleteFunc(slices.Clone(parent.Commands()), func(cmd *cobra.Command) bool { return cmd.Hidden })
	var names []string
	for _, cmd := range commands {
		names = append(names, cmd.Name())
	}
	for _, name := range []string{otherNames[strings.ToLower(word)], nearName(word, names)} {
		if i := slices.Index(names, name); i >= 0 {
			return commands[i]
		}
	}
	return nil
}

// nearName returns the name that word misspells or abbreviates, or "".
func nearName(word string, names []string) string {
	if nearest := spelling.Closest(word, names); nearest != "" {
		return nearest
	}
	for _, name := range names {
		if len(word) >= 3 && strings.HasPrefix(name, word) {
			return name
		}
	}
	return ""
}

// flagError adds advice to an error from parsing the flags of cmd.
func flagError(cmd *cobra.Command, err error) error {
	if stray := factory.StrayWords(cmd); stray != nil {
		return stray
	}
	if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 { // the flag may belong to the command that was meant
		return unknownCommand(cmd, cmd.Flags().Args())
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if advice := flagAdvice(cmd, unknown.GetSpecifiedName()); advice != "" {
			return fmt.Errorf("%w; %s", err, advice)
		}
	}
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

func flagAdvice(cmd *cobra.Command, name string) string {
	switch has := func(flag string) bool { return cmd.Flags().Lookup(flag) != nil }; {
	case cmd.Name() == "gen" && slices.Contains([]string{"o", "out", "output"}, name):
		return "gen only prints; to write a file, use roster sync -o FILE"
	case cmd.Name() == "ls" && name == "csv" && has("format"):
		return "write --format csv"
	case name == "format" && has("csv"):
		return "write --csv or --json"
	case name == "inventory" || name == "i" && !has("login"): // for ssh, -i would be a key
		return "roster import FILE prints a config for an Ansible inventory"
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if meant := nearName(name, names); meant != "" && len(name) > 1 {
		return "did you mean --" + meant + "?"
	}
	return ""
}
