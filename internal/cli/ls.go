package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/internal/natural"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/format"
)

func (a *app) lsCommand() *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:   "ls [TARGET]",
		Short: "List hosts",
		Example: `  roster ls
  roster ls 'tag.Role=web and region=eu-*'
  roster ls --all`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			hosts, err := a.listed(cmd, args, all)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printRoster(hosts, formatFlags{name: string(format.JSON)})
			}
			return a.printHosts(hosts, all)
		},
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "add the instances that are left out, with the reason")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, as gen --format json does")
	return cmd
}

func (a *app) listed(cmd *cobra.Command, args []string, all bool) ([]*roster.Host, error) {
	q, err := a.begin(cmd, args)
	if err != nil {
		return nil, err
	}
	q.Users = true
	result, err := a.find(cmd.Context(), q)
	if err != nil {
		return nil, err
	}
	if hosts := slices.Concat(result.Hosts, result.Stopped); all && len(hosts) > 0 {
		slices.SortStableFunc(hosts, func(a, b *roster.Host) int { return natural.Compare(a.Name, b.Name) })
		return hosts, nil
	}
	return a.usable(result.Selection, q)
}

func (a *app) printHosts(hosts []*roster.Host, all bool) error {
	header := []string{"NAME", "ADDRESS", "USER", "PROVIDER", "ZONE", "INSTANCE", "PROFILES"}
	if all {
		header = append(header, "LEFT OUT")
	}
	t := console.NewTable(a.stdout, header...)
	for _, h := range hosts {
		fact := func(name string) string { return orDash(strings.Join(h.Fact(name), ",")) }
		t.Row(h.Name, orDash(endpoint(h)), orDash(h.User()), fact("provider"), fact("zone"), fact("instance_id"), fact("profile"), h.Problem)
	}
	return t.Flush()
}

// endpoint is a host's address, with its port if it sets one.
func endpoint(h *roster.Host) string {
	if h.Address == "" || h.Port == 0 {
		return h.Address
	}
	return roster.Gateway{Host: h.Address, Port: h.Port}.String()
}

// orDash keeps an empty cell's column in place, for awk.
func orDash(s string) string { return cmp.Or(s, "-") }
