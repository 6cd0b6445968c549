package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/options"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/roster/format"
)

// addCompletions teaches every command that takes a target, or a flag with few values, to complete it.
func addCompletions(o *opener, cmd *cobra.Command) {
	if words := strings.Fields(cmd.Use); len(words) > 1 && (strings.Contains(words[1], "TARGET") || words[1] == "NAME") {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return completeTarget(o, cmd, typed), cobra.ShellCompDirectiveNoFileComp
		}
	}
	for flag, values := range map[string][]string{"format": format.Names(), "host-keys": options.Policies, "group-by": roster.FactNames(), "batch-by": roster.FactNames()} {
		if cmd.Flags().Lookup(flag) != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
		}
	}
	for _, child := range cmd.Commands() {
		addCompletions(o, child)
	}
}

// completeTarget offers groups, and the live fleet's names if the cloud answers quickly.
func completeTarget(o *opener, cmd *cobra.Command, typed string) []string {
	o.Unattended, o.flags.quiet = true, true
	if o.flags.rosterFile == "-" || cmd.Flags().Set("discovery-timeout", "3s") != nil {
		return nil
	}
	w, err := o.open(cmd, nil)
	if err != nil {
		return nil
	}
	choices := []string{"@failed", "@lost"}
	for _, g := range w.config.Groups {
		choices = append(choices, "@"+g.Name)
	}
	if !strings.HasPrefix(typed, "@") {
		ctx, cancel := context.WithTimeout(cmd.Context(), 4*time.Second)
		defer cancel()
		// The names from the sources that answer are better than none.
		if found, err := w.fleet.List(ctx, fleet.Query{Target: "*", Fallback: func(roster.Source) []roster.Listing { return nil }}); err == nil {
			choices = append(roster.Names(found.Hosts), choices...)
		}
	}
	var matching []string
	for _, choice := range choices {
		if strings.HasPrefix(choice, typed) {
			matching = append(matching, escape.Line(choice))
		}
	}
	return matching
}
