package cli

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/internal/natural"
	"github.com/cloudroster/roster/internal/render"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/roster/format"
)

type lsOptions struct{ all, json bool }

func newLsCommand(o *opener) *cobra.Command {
	var opts lsOptions
	cmd := &cobra.Command{
		Use:   "ls [TARGET]",
		Short: "List hosts",
		Example: `  roster ls
  roster ls 'tag.Role=web and region=eu-*'
  roster ls --all`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := o.open(cmd, args)
			if err != nil {
				return err
			}
			return runLs(cmd.Context(), o.Stdout, w, o.rosterWriter(w, render.Style{Format: format.JSON}), opts)
		},
	}
	cmd.Flags().BoolVarP(&opts.all, "all", "a", false, "add the instances that are left out, with the reason")
	cmd.Flags().BoolVar(&opts.json, "json", false, "print JSON, as gen --format json does")
	return cmd
}

func runLs(ctx context.Context, out io.Writer, w *workspace, writer render.Writer, opts lsOptions) error {
	found, err := w.fleet.List(ctx, fleet.Query{Target: w.target, Users: true})
	if err != nil {
		return err
	}
	hosts := slices.Concat(found.Hosts, found.Stopped)
	if opts.all && len(hosts) > 0 {
		slices.SortStableFunc(hosts, func(a, b *roster.Host) int { return natural.Compare(a.Name, b.Name) })
	} else {
		hosts, err = writer.Usable(found, w.targetGiven)
	}
	if err != nil {
		return err
	}
	if opts.json {
		return writer.Print(out, hosts)
	}
	return printHosts(out, hosts, opts.all)
}

func printHosts(out io.Writer, hosts []*roster.Host, all bool) error {
	header := []string{"NAME", "ADDRESS", "USER", "PROVIDER", "ZONE", "INSTANCE", "PROFILES"}
	if all {
		header = append(header, "LEFT OUT")
	}
	t := console.NewTable(out, header...)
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
