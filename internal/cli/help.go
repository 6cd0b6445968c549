package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpWidth is the number of columns that the help fits in.
const helpWidth = 80

// A flagGroup is a heading in the help, and the flags under it.
type flagGroup struct {
	title string
	flags []string
	// onlyAtRoot is set if the group is shown only by "roster --help", although every command takes its flags.
	onlyAtRoot bool
}

// flagGroups lists the flags that several commands share. A command's other flags come first in its help.
var flagGroups = []flagGroup{
	{title: "Before starting", flags: []string{"dry-run", "limit", "require-all", "yes"}},
	{title: "Waves", flags: []string{"parallel", "canary", "batch", "batch-by", "pause", "max-fail", "timeout", "until"}},
	{title: "Stages on each host", flags: []string{
		"drain", "allow-outage", "adjust-group", "before", "reboot", "reboot-if", "reboot-command", "reboot-timeout",
		"health", "health-timeout", "health-for", "after",
	}},
	{title: "Locks and records", flags: []string{"lock-wait", "reason", "on-finish"}},
	{title: "Output", flags: []string{"fold", "diff", "json", "csv", "columns", "out-dir", "max-output"}},
	{title: "Sudo", flags: []string{"sudo", "sudo-user", "ask-sudo-pass", "tty"}},
	{title: "Login", flags: []string{"user", "priv", "port", "ask-pass", "host-keys", "connect-timeout", "keepalive"}},
	{title: "Global flags", flags: []string{
		"config", "roster-file", "provider", "allow-partial", "discovery-timeout", "state-dir", "state", "demo",
		"verbose", "quiet", "help",
	}},
	{title: "Flags for Salt users", flags: []string{"pcre", "list", "nodegroup", "map"}, onlyAtRoot: true},
}

// printUsage prints the part of a command's help that follows its description.
func printUsage(cmd *cobra.Command) error {
	var b strings.Builder
	usage := cmd.UseLine()
	if cmd.HasAvailableSubCommands() {
		usage = cmd.CommandPath() + " COMMAND [flags]"
	}
	b.WriteString("Usage:\n  " + strings.ReplaceAll(wordwrap.WrapString(usage, helpWidth-6), "\n", "\n      ") + "\n")
	if cmd.HasExample() {
		b.WriteString("\nExamples:\n" + cmd.Example + "\n")
	}
	writeCommands(&b, cmd)
	writeFlags(&b, cmd)
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&b, "\nFor more about a command, run %q.\n", cmd.CommandPath()+" COMMAND --help")
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), b.String())
	return err
}

func writeCommands(b *strings.Builder, parent *cobra.Command) {
	section := func(title string, belongs func(*cobra.Command) bool) {
		for _, cmd := range parent.Commands() {
			if belongs(cmd) {
				b.WriteString(title)
				title = ""
				fmt.Fprintf(b, "  %-11s %s\n", cmd.Name(), cmd.Short)
			}
		}
	}
	for _, group := range parent.Groups() {
		section("\n"+group.Title+"\n", func(cmd *cobra.Command) bool { return cmd.GroupID == group.ID })
	}
	title := "\nCommands:\n"
	if len(parent.Groups()) > 0 {
		title = "\nOther commands:\n"
	}
	section(title, func(cmd *cobra.Command) bool { return cmd.GroupID == "" && cmd.IsAvailableCommand() })
	section("\nTopics, for \"roster help TOPIC\":\n", (*cobra.Command).IsAdditionalHelpTopicCommand)
}

func writeFlags(b *strings.Builder, cmd *cobra.Command) {
	remaining := map[string]*pflag.Flag{}
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) { remaining[flag.Name] = flag })
	}
	var shared strings.Builder
	for _, group := range flagGroups {
		flags := pflag.NewFlagSet(group.title, pflag.ContinueOnError)
		flags.SortFlags = false
		for _, name := range group.flags {
			if flag := remaining[name]; flag != nil {
				flags.AddFlag(flag)
			}
		}
		if isTooSmall(cmd, flags) {
			continue
		}
		flags.VisitAll(func(flag *pflag.Flag) { delete(remaining, flag.Name) })
		if !group.onlyAtRoot || !cmd.HasParent() {
			writeFlagSection(&shared, group.title, flags)
		}
	}
	own := pflag.NewFlagSet("own", pflag.ContinueOnError)
	for _, flag := range remaining {
		own.AddFlag(flag)
	}
	writeFlagSection(b, "Flags", own)
	b.WriteString(shared.String())
}

// isTooSmall reports whether a command has only a flag or two of a group, as ls has --json. They then need no heading.
func isTooSmall(cmd *cobra.Command, flags *pflag.FlagSet) bool {
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	isGlobal := func(name string) bool { return cmd.Root().PersistentFlags().Lookup(name) != nil }
	return len(names) <= 2 && !slices.ContainsFunc(names, isGlobal)
}

func writeFlagSection(b *strings.Builder, title string, flags *pflag.FlagSet) {
	if flags.HasAvailableFlags() {
		b.WriteString("\n" + title + ":\n" + flags.FlagUsagesWrapped(helpWidth))
	}
}
