package runs

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/roster/fleet"
)

func newStop(f *factory.Factory) *cobra.Command {
	var abandon bool
	cmd := &cobra.Command{
		Use:   "stop [RUN]",
		Short: "Let a rollout's running hosts finish, and start no more",
		Long: `Stop a rollout from any terminal. The hosts that are in progress finish, and no
more are started. "roster resume" continues the run, unless it is abandoned.
Hosts that are out of service stay recorded; see "roster release".

The default RUN is your latest rollout if that is unfinished.`,
		Example: `  roster stop
  roster stop k3f9 --abandon`,
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runStop(cmd.Context(), f, args, abandon) },
	}
	cmd.Flags().BoolVar(&abandon, "abandon", false, "also close the run, so that it cannot be resumed")
	return cmd
}

func runStop(ctx context.Context, f *factory.Factory, args []string, abandon bool) error {
	opened, run, err := findRun(ctx, f, args, (*fleet.Fleet).RunToResume)
	if err != nil {
		return err
	}
	wasRunning, err := opened.Stop(run, abandon)
	if err != nil {
		return err
	}
	if !wasRunning && !abandon {
		return fmt.Errorf("run %s is not running; see roster status for the runs that are", run.ID)
	}
	if wasRunning {
		f.Console.Log.Info("run " + run.ID + " will start no more hosts")
	}
	if abandon {
		f.Console.Log.Info("run " + run.ID + " is abandoned")
	}
	return nil
}
