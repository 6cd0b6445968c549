package runs

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/internal/cli/runner"
)

func newShow(f *factory.Factory) *cobra.Command {
	var output runner.Output
	cmd := &cobra.Command{
		Use:   "show [RUN]",
		Short: "Show each host's result in a recorded run",
		Long: `Show each host's result in a run. For a host that was not ok, also show the last
8 KiB of its stdout and stderr. This makes no cloud request.

RUN is an id from "roster history", a prefix of one, or "last" (the default).`,
		Example: `  roster show
  roster show k3f9 --fold`,
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runShow(cmd.Context(), f, args, output) },
	}
	cmd.Flags().BoolVar(&output.JSON, "json", false, "print a line of JSON for each host")
	cmd.Flags().BoolVar(&output.Fold, "fold", false, "show equal results once")
	cmd.MarkFlagsMutuallyExclusive("json", "fold")
	return cmd
}

func runShow(ctx context.Context, f *factory.Factory, args []string, output runner.Output) error {
	run, err := findRun(ctx, f, args)
	if err != nil {
		return err
	}
	c := f.Console
	if run.Running {
		c.Log.Warn("run " + run.ID + " is still running, " +
			"so its running hosts show as lost, and its waiting hosts as skipped")
	}
	return report.Replay(run.Results, run.ID, report.Options{
		Mode:      output.Mode(report.Statuses),
		Stdout:    c.Stdout,
		Stderr:    c.Stderr,
		MaxOutput: 1 << 20,
		Took:      run.Took,
		Quiet:     f.Flags.Quiet,
		ColorOut:  c.Stdout.Colorful(),
		ColorErr:  c.Stderr.Colorful(),
	})
}
