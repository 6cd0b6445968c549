package runs

import (
	"context"
	"fmt"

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
		Long: `Show who made a run and why, and each host's stages and result. For a rollout,
and for any host that was not ok, also show the last 8 KiB of its stdout and
stderr. This lists no instances.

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
	_, run, err := findRun(ctx, f, args, lastRun)
	if err != nil {
		return err
	}
	c := f.Console
	if !output.JSON && !output.Fold {
		printDescription(c.Stdout, run.Summary)
		fmt.Fprintln(c.Stdout)
	}
	if run.Abandoned {
		c.Log.Info("run " + run.ID + " was abandoned")
	}
	return report.Replay(run.Results, run.ID, report.Options{
		Mode:      output.Mode(report.Statuses),
		Stdout:    c.Stdout,
		Stderr:    c.Stderr,
		MaxOutput: 1 << 20,
		Took:      run.Took,
		Quiet:     f.Flags.Quiet,
		AllNames:  f.Flags.Verbose,
		ColorOut:  c.Stdout.Colorful(),
		ColorErr:  c.Stderr.Colorful(),
	})
}
