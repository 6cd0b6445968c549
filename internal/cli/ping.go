package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/report"
	"github.com/cloudroster/roster/roster/fleet"
)

func newPingCommand(o *opener) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ping [TARGET]",
		Short: "Log in everywhere, and sort the failures by cause",
		Example: `  roster ping
  roster ping 'region=eu-*' --sudo`,
		Args: usage(0, 1, false),
	}
	r := newRunner(o, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w, err := o.open(cmd, args)
		if err != nil {
			return err
		}
		// It runs a command, because a login alone does not show that the user may run anything.
		// The timeout is generous because some cloud images sleep ten seconds before they refuse a user.
		return r.onTarget(cmd.Context(), w, job{work: ping, mode: report.Statuses, rollout: fleet.Rollout{Timeout: 2 * w.options.ConnectTimeout}})
	}
	return cmd
}

func ping(ctx context.Context, s *fleet.Session) error {
	conn, err := s.Conn(ctx)
	if err != nil {
		return err
	}
	return conn.Ping(ctx, s.As, s.Stdout)
}
