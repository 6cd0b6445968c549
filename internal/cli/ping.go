package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/internal/cli/waiting"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

func newPingCommand(o *opener) *cobra.Command {
	var wait units.DurationFlag
	var expect int
	cmd := &cobra.Command{
		Use:   "ping [TARGET]",
		Short: "Log in everywhere, and sort the failures by cause",
		Example: `  roster ping
  roster ping 'region=eu-*' --sudo
  roster ping tag.Role=web --wait 10m --expect 6`,
		Args: usage(0, 1, false),
	}
	r := newRunner(o, cmd)
	cmd.Flags().Var(&wait, "wait", "repeat discovery and login for up to `TIME`, until every host answers")
	cmd.Flags().IntVar(&expect, "expect", 1, "with --wait, also wait until at least `N` hosts match")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case expect < 1:
			return errors.New("--expect takes a number of hosts, from 1 up")
		case wait > 0 && r.limit.Given:
			return errors.New("--wait is for every host that matches, so it cannot go with --limit")
		case wait == 0 && cmd.Flags().Changed("expect"):
			return errors.New("--expect needs --wait")
		}
		w, err := o.open(cmd, args)
		if err != nil {
			return err
		}
		// The timeout is generous because some cloud images sleep ten seconds before they refuse a user.
		j := job{work: ping, mode: report.Statuses, rollout: fleet.Rollout{Timeout: 2 * w.options.ConnectTimeout}}
		if wait == 0 || r.dryRun {
			return r.onTarget(cmd.Context(), w, j)
		}
		return runPingWait(cmd.Context(), r, w, j, time.Duration(wait), expect)
	}
	return cmd
}

// ping runs a command, because a login alone does not show that the user may run anything.
func ping(ctx context.Context, s *fleet.Session) error {
	conn, err := s.Conn(ctx)
	if err != nil {
		return err
	}
	return conn.Ping(ctx, s.As, s.Stdout)
}

func runPingWait(ctx context.Context, r *runner, w *workspace, j job, wait time.Duration, expect int) error {
	if err := r.check(); err != nil {
		return err
	}
	rollout := r.rollout(j, expect)
	if err := r.prepare(ctx, w, nil, j, &rollout); err != nil {
		return err
	}
	began := time.Now()
	results, err := waiting.Until(ctx, wait, expect, func(ctx context.Context) ([]fleet.Result, error) {
		hosts, err := r.selectHosts(ctx, w)
		if err != nil {
			return nil, err
		}
		r.givePassword(hosts)
		return waiting.Collect(w.fleet.Run(ctx, hosts, j.work, r.waves.AddTo(rollout, len(roster.Present(hosts)), nil))) // a percentage is of the hosts that there are now
	})
	status := exitOK
	for _, result := range results {
		status = worseStatus(status, result.Status)
	}
	if len(results) > 0 {
		o := r.reportOptions(j)
		o.Took = time.Since(began)
		err = errors.Join(err, report.Replay(results, "", o))
	}
	if err != nil {
		return err
	}
	return withStatus(status, nil)
}
