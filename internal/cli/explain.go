package cli

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/explain"
	"github.com/cloudroster/roster/internal/feature/params"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/roster/fleet"
)

func newExplainCommand(o *opener) *cobra.Command {
	var connect bool
	cmd := &cobra.Command{
		Use:   "explain TARGET",
		Short: "Show each value of a host, where it was set, and what it overrode",
		Example: `  roster explain web-1
  roster explain web-1 --connect`,
		Args: usage(1, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := o.open(cmd, args)
			if err != nil {
				return err
			}
			if connect {
				return runExplainConnected(cmd.Context(), &runner{opener: o, cmd: cmd}, w)
			}
			return runExplain(cmd.Context(), o.Stdout, w)
		},
	}
	cmd.Flags().BoolVar(&connect, "connect", false, "log in for the host's own facts, and show the files that tasks would use")
	o.flags.registerLogin(cmd.Flags())
	return cmd
}

func runExplain(ctx context.Context, out io.Writer, w *workspace) error {
	hosts, err := w.someHosts(ctx, fleet.Query{Users: true, WarnOnly: true})
	if err != nil {
		return err
	}
	hosts, err = params.Attach(ctx, w.config, hosts)
	if err != nil {
		return err
	}
	subjects := make([]explain.Subject, len(hosts))
	for i, h := range hosts {
		subjects[i].Host = h
	}
	return explain.Print(out, w.config.Dir, subjects)
}

func runExplainConnected(ctx context.Context, r *runner, w *workspace) error {
	library, err := tasks.Open(w.config)
	if err != nil {
		return err
	}
	hosts, err := w.fleet.Select(ctx, w.target)
	if err != nil {
		return err
	}
	subjects := make([]explain.Subject, len(hosts))
	read := func(ctx context.Context, s *fleet.Session) error { return subjects[s.Index].Read(ctx, s, library) }
	runErr := r.inspect(ctx, w, hosts, read)
	return cmp.Or(explain.Print(r.Stdout, w.config.Dir, subjects), runErr)
}
