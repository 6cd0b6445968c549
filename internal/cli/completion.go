package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/options"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/format"
)

// addCompletions teaches every command that takes a target, or a flag with few values, to complete it.
func (a *app) addCompletions(cmd *cobra.Command) {
	if words := strings.Fields(cmd.Use); len(words) > 1 && (strings.Contains(words[1], "TARGET") || words[1] == "NAME") {
		cmd.ValidArgsFunction = a.completeTarget
	}
	for flag, values := range map[string][]string{"format": format.Names(), "host-keys": options.Policies, "group-by": roster.FactNames()} {
		if cmd.Flags().Lookup(flag) != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
		}
	}
	for _, child := range cmd.Commands() {
		a.addCompletions(child)
	}
}

// completeTarget offers groups, and the live fleet's names if the cloud answers quickly.
func (a *app) completeTarget(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	a.console.Unattended, a.flags.quiet = true, true
	if a.flags.rosterFile == "-" {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	q, err := a.begin(cmd, nil)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	choices := []string{"@failed", "@lost"}
	for _, g := range a.config.Groups {
		choices = append(choices, "@"+g.Name)
	}
	if !strings.HasPrefix(typed, "@") {
		a.options.DiscoveryTimeout = 3 * time.Second
		ctx, cancel := context.WithTimeout(cmd.Context(), 4*time.Second)
		defer cancel()
		if result, err := a.discover(ctx, q); err == nil {
			choices = append(namesOf(result.Hosts), choices...)
		}
	}
	var matching []string
	for _, choice := range choices {
		if strings.HasPrefix(choice, typed) {
			matching = append(matching, escape.Line(choice))
		}
	}
	return matching, cobra.ShellCompDirectiveNoFileComp
}
