package runs

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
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

// runToStop returns the caller's own run. If there is none to stop, the error names a rollout that is running.
func runToStop(f *factory.Factory, opened *fleet.Fleet, abandon bool) (*fleet.RecordedRun, error) {
	own, err := opened.RunToResume()
	isNotOK := func(r fleet.Result) bool { return r.Status != sshrun.OK }
	if err == nil && abandon && !own.Running && !slices.ContainsFunc(own.Results, isNotOK) {
		return nil, fmt.Errorf("your last run, %s, is finished; to abandon another, take its id from roster status", own.ID)
	}
	if err == nil && (own.Running || abandon) {
		return own, nil
	}
	status, statusErr := opened.Status()
	if statusErr != nil {
		return nil, statusErr
	}
	for _, run := range status.Runs {
		if run.Running {
			return nil, fmt.Errorf("no rollout of yours is running; to stop the one of %s (%.60s), run: %s",
				run.User, run.Work, f.Command("", "stop", run.ID))
		}
	}
	return own, err
}

func runStop(ctx context.Context, f *factory.Factory, args []string, abandon bool) error {
	opened, run, err := findRun(ctx, f, args, func(opened *fleet.Fleet) (*fleet.RecordedRun, error) {
		return runToStop(f, opened, abandon)
	})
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
