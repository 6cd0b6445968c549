package cli

import (
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/report"
)

func newShowCommand(o *opener) *cobra.Command {
	var out outputFlags
	cmd := &cobra.Command{
		Use:   "show [RUN]",
		Short: "Show each host's result in a recorded run",
		Long: `Show each host's result in a run, with the last 8 KiB of each stream where it
was not ok. It asks no cloud. RUN is an id from "roster history", the start of
one, or last, the default.`,
		Example: `  roster show
  roster show k3f9 --fold`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := o.open(cmd, nil)
			if err != nil {
				return err
			}
			run, err := w.runs().Find(runWord(args))
			if err != nil {
				return err
			}
			if run.Running {
				o.Log.Warn("run " + run.ID + " is still running, so its hosts at work show as lost, and those to come as skipped")
			}
			return report.Replay(run.Results, run.ID, report.Options{
				Mode: out.mode(report.Statuses), Stdout: o.Stdout, Stderr: o.Stderr, MaxOutput: 1 << 20, Took: run.Took,
				Quiet: o.flags.quiet, ColorOut: o.Stdout.Colorful(), ColorErr: o.Stderr.Colorful(),
			})
		},
	}
	cmd.Flags().BoolVar(&out.json, "json", false, "print a line of JSON for each host")
	cmd.Flags().BoolVar(&out.fold, "fold", false, "show equal results once")
	cmd.MarkFlagsMutuallyExclusive("json", "fold")
	return cmd
}
