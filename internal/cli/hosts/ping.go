package hosts

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/exit"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/internal/cli/runner"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster/fleet"
)

type pingOptions struct {
	run         runner.Options
	wait        spec.Duration
	expect      int
	expectGiven bool
}

func newPing(f *factory.Factory) *cobra.Command {
	var o pingOptions
	cmd := &cobra.Command{
		Use:   "ping [TARGET]",
		Short: "Log in everywhere, and sort the failures by cause",
		Example: `  roster ping
  roster ping 'region=eu-*' --sudo
  roster ping tag.Role=web --wait 10m --expect 6`,
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.expectGiven = cmd.Flags().Changed("expect")
			return runPing(cmd.Context(), f, args, &o)
		},
	}
	o.run.AddFlags(cmd.Flags(), &f.Flags)
	cmd.Flags().Var(&o.wait, "wait", "repeat discovery and login for up to `TIME`, until every host answers")
	cmd.Flags().IntVar(&o.expect, "expect", 1, "with --wait, also wait until at least `N` hosts match")
	return cmd
}

func (o *pingOptions) check() error {
	switch waits := o.wait.Value() > 0; {
	case o.expect < 1:
		return errors.New("--expect takes a number of hosts, from 1 up")
	case waits && o.run.Limit.Given:
		return errors.New("--wait is for every host that matches, so it cannot be used with --limit")
	case !waits && o.expectGiven:
		return errors.New("--expect needs --wait")
	}
	return o.run.Check()
}

func runPing(ctx context.Context, f *factory.Factory, args []string, o *pingOptions) error {
	if err := o.check(); err != nil {
		return err
	}
	w, err := f.Open(ctx, args, factory.OpenOptions{})
	if err != nil {
		return err
	}
	r := runner.New(f, w, &o.run)
	// The timeout is generous because some cloud images sleep ten seconds before they refuse a user.
	needs := fleet.Needs{Timeout: 2 * w.Options.ConnectTimeout}
	prepared := &fleet.Prepared{Spec: r.NewSpec(), Work: ping, Needs: needs}
	run := runner.Run{Prepared: prepared, Mode: report.Statuses}
	if o.wait.Value() == 0 || o.run.DryRun {
		return r.OnTarget(ctx, run)
	}
	return o.pingUntilReady(ctx, r, w, run)
}

// ping runs a command, because a login alone does not show that the user may run anything.
func ping(ctx context.Context, s *fleet.Session) error {
	conn, err := s.Conn(ctx)
	if err != nil {
		return err
	}
	return conn.Ping(ctx, s.As, s.Stdout)
}

// pingUntilReady pings until every host answers or --wait expires, and reports only the last attempt.
func (o *pingOptions) pingUntilReady(ctx context.Context, r *runner.Runner, w *factory.Workspace, run runner.Run) error {
	if err := r.Preflight(ctx, nil, run); err != nil {
		return err
	}
	began := time.Now()
	results, err := waitForFleet(ctx, o.wait.Value(), o.expect, func(ctx context.Context) ([]fleet.Result, error) {
		hosts, err := r.Select(ctx, w.Target)
		if err != nil {
			return nil, err
		}
		w.GivePassword(hosts)
		return collectResults(w.Fleet.Execute(ctx, hosts, run.Prepared, fleet.Execution{}))
	})
	status := exit.OK
	for _, result := range results {
		status = exit.Worse(status, result.Status)
	}
	if len(results) > 0 {
		display := r.ReportOptions(run)
		display.Took = time.Since(began)
		err = errors.Join(err, report.Replay(results, "", display))
	}
	if err != nil {
		return err
	}
	return exit.With(status, nil)
}
