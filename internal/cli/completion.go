package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/inventory"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/roster/format"
)

// addCompletions adds shell completion to cmd and its subcommands, for targets and for flags with a fixed set of values.
func addCompletions(f *factory.Factory, cmd *cobra.Command) {
	if takesTarget(cmd) {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return offer(targetChoices(f, cmd, typed), typed)
		}
	}
	facts := append(roster.FactNames(), "tag.")
	columns := append(inventory.ColumnNames(), "tag.")
	for flag, values := range map[string][]string{
		"format":    format.Names(),
		"host-keys": options.Policies,
		"group-by":  facts,
		"batch-by":  facts,
		"columns":   columns,
		"sort":      columns,
	} {
		if cmd.Flags().Lookup(flag) != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag, completeLastItem(values))
		}
	}
	for _, child := range cmd.Commands() {
		addCompletions(f, child)
	}
}

// takesTarget reports whether the first argument in cmd's usage line is a target or a host's name.
func takesTarget(cmd *cobra.Command) bool {
	words := strings.Fields(cmd.Use)
	return len(words) > 1 && (strings.Contains(words[1], "TARGET") || strings.HasSuffix(words[1], "NAME"))
}

// earlierItems matches what comes before the last item of a list, such as "zone,-" in "zone,-age".
var earlierItems = regexp.MustCompile(`^(.*,)?-?`)

// completeLastItem completes the last item of a comma-separated list. The item may start with a minus sign.
func completeLastItem(values []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		var choices []string
		for _, value := range values {
			choices = append(choices, earlierItems.FindString(typed)+value)
		}
		return offer(choices, typed)
	}
}

// offer returns the choices that start with what was typed.
// The shell adds no space after a choice that the user must finish, such as "zone=" or "tag.".
func offer(choices []string, typed string) (matching []string, _ cobra.ShellCompDirective) {
	for _, choice := range choices {
		if strings.HasPrefix(choice, typed) {
			matching = append(matching, escape.Line(choice))
		}
	}
	if len(matching) == 1 && (strings.HasSuffix(matching[0], "=") || strings.HasSuffix(matching[0], ".")) {
		return matching, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return matching, cobra.ShellCompDirectiveNoFileComp
}

// targetChoices returns the groups and facts. If the cloud answers quickly, it adds the names and values of live hosts.
func targetChoices(f *factory.Factory, cmd *cobra.Command, typed string) []string {
	if f.Flags.RosterFile == "-" {
		return nil
	}
	f.Flags.Quiet = true
	f.Flags.Access.Options.DiscoveryTimeout = "3s"
	f.Parsed(cmd.Flags())
	w, err := f.Open(cmd.Context(), nil, factory.OpenOptions{Unattended: true})
	if err != nil {
		return nil
	}
	var hosts []*roster.Host
	if !strings.HasPrefix(typed, "@") || len(w.Fleet.Config().KeyedGroups) > 0 {
		ctx, cancel := context.WithTimeout(cmd.Context(), 4*time.Second)
		defer cancel()
		query := fleet.Query{
			Target:   "*",
			WarnOnly: true,
			// Ignore a source that fails. The hosts of the other sources are better than none.
			Fallback: func(roster.Source) []roster.Listing { return nil },
		}
		if found, err := w.Fleet.List(ctx, query); err == nil {
			hosts = found.Hosts
		}
	}
	choices := append(roster.Names(hosts), "@failed", "@lost", "@ok")
	for _, g := range w.Fleet.Config().Groups {
		choices = append(choices, "@"+g.Name)
	}
	if typed == "" { // the names would be hard to find among all the facts
		return choices
	}
	isListed := func(choice string) bool { return slices.Contains(choices, choice) }
	return append(choices, slices.DeleteFunc(factChoices(hosts, typed), isListed)...)
}

// plainWord matches a word with no shell metacharacters. Only such words are offered, because anyone
// who can tag an instance could otherwise put shell syntax on the user's command line.
var plainWord = regexp.MustCompile(`^[\w.:/@=+-]+$`)

// factChoices returns keyed groups, "FACT=" for each fact, and "FACT=VALUE" once a fact is typed.
func factChoices(hosts []*roster.Host, typed string) (choices []string) {
	fact, _, hasValue := strings.Cut(typed, "=")
	facts := roster.FactNames()
	for _, h := range hosts {
		for _, m := range h.Keyed {
			choices = append(choices, "@"+m.Group)
		}
		for _, value := range h.Fact(fact) {
			if hasValue {
				choices = append(choices, fact+"="+value)
			}
		}
		if h.Instance != nil {
			for key := range h.Instance.Tags {
				facts = append(facts, "tag."+key)
			}
		}
	}
	if !hasValue {
		for _, name := range facts {
			choices = append(choices, name+"=")
		}
	}
	slices.Sort(choices)
	return slices.DeleteFunc(slices.Compact(choices), func(choice string) bool { return !plainWord.MatchString(choice) })
}
