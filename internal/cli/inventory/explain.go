package inventory

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/runner"
	"github.com/cloudroster/roster/internal/feature/params"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/roster/fleet"
)

func newExplain(f *factory.Factory) *cobra.Command {
	var connect bool
	cmd := &cobra.Command{
		Use:   "explain TARGET",
		Short: "Show each value of a host, where it was set, and what it overrode",
		Example: `  roster explain web-1
  roster explain web-1 --connect`,
		Args: factory.Args(1, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := f.Open(cmd.Context(), args, factory.OpenOptions{})
			if err != nil {
				return err
			}
			if connect {
				return runExplainConnected(cmd.Context(), f, w)
			}
			return runExplain(cmd.Context(), f.Console.Stdout, w)
		},
	}
	cmd.Flags().BoolVar(&connect, "connect", false,
		"log in for the host's own facts, and show the files that tasks would use")
	f.Flags.AddLogin(cmd.Flags())
	return cmd
}

func runExplain(ctx context.Context, out io.Writer, w *factory.Workspace) error {
	hosts, err := w.SomeHosts(ctx, fleet.Query{Users: true, WarnOnly: true})
	if err != nil {
		return err
	}
	hosts, err = params.Attach(ctx, w.Fleet.Config(), hosts)
	if err != nil {
		return err
	}
	explanations := make([]explanation, len(hosts))
	for i, h := range hosts {
		explanations[i].Host = h
	}
	return printExplanations(out, w.Fleet.Config().Dir, explanations)
}

func runExplainConnected(ctx context.Context, f *factory.Factory, w *factory.Workspace) error {
	library, err := tasks.Open(w.Fleet.Config())
	if err != nil {
		return err
	}
	hosts, err := w.Fleet.Select(ctx, w.Target)
	if err != nil {
		return err
	}
	explanations := make([]explanation, len(hosts))
	read := func(ctx context.Context, s *fleet.Session) error { return explanations[s.Index].Read(ctx, s, library) }
	runErr := runner.New(f, w, new(runner.Options)).Inspect(ctx, hosts, read)
	return cmp.Or(printExplanations(f.Console.Stdout, w.Fleet.Config().Dir, explanations), runErr)
}
