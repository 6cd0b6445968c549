package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/report"
	"github.com/cloudroster/roster/sshrun"
)

func (a *app) pingCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "ping [TARGET]",
		Short: "Log in everywhere, and sort the failures by cause",
		Example: `  roster ping
  roster ping 'region=eu-*' --sudo`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.as.Sudo = f.as.Sudo || f.askSudoPass
			q, err := a.begin(cmd, args)
			if err != nil {
				return err
			}
			// A ping has no reason to take long, and some images take ten seconds to turn a user away.
			a.options.Timeout = cmp.Or(a.options.Timeout, 2*a.options.ConnectTimeout)
			return a.onFleet(cmd, q, &f, work{mode: report.Statuses, job: func(r *hostRun) sshrun.Job {
				// A login alone does not show that this user may run anything.
				return func(ctx context.Context, conn *sshrun.Conn, out sshrun.Output) error {
					return conn.Run(ctx, sshrun.Command{Line: "exit 0", As: r.as, Stdout: out.Stdout, Stderr: out.Stderr})
				}
			}})
		},
	}
	f.registerFleet(cmd.Flags())
	f.registerSudo(cmd.Flags())
	return cmd
}
