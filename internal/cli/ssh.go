package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

func newSSHCommand(o *opener) *cobra.Command {
	var tty bool
	cmd := &cobra.Command{
		Use:   "ssh NAME [-- COMMAND...]",
		Short: "Log in to exactly one host",
		Long: `Log in to exactly one host, by its own route and with its own settings. There is
a terminal if roster has one. The exit status is that of the remote command.`,
		Example: `  roster ssh web-1
  roster ssh i-0abc1234def567890 -- top`,
		Args: usage(1, 1, true),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, words := splitArgs(cmd, args)
			w, err := o.open(cmd, name)
			if err != nil {
				return err
			}
			h, err := selectOne(cmd.Context(), w.fleet, w.target)
			if err != nil {
				return err
			}
			if err := o.beforeLogin(cmd.Context(), []*roster.Host{h}); err != nil {
				return err
			}
			return runSSH(cmd.Context(), o.process, w.fleet, h, strings.Join(words, " "), tty)
		},
	}
	o.flags.registerLogin(cmd.Flags())
	cmd.Flags().BoolVarP(&tty, "tty", "t", false, "ask for a terminal even if roster has none")
	return cmd
}

func runSSH(ctx context.Context, p *process, f *fleet.Fleet, h *roster.Host, line string, tty bool) error {
	interact := func(ctx context.Context, s *fleet.Session) error {
		conn, err := s.Conn(ctx)
		if err != nil {
			return err
		}
		shell := sshrun.Shell{Line: line, Stdin: p.Stdin, Stdout: p.Stdout, Stderr: p.Stderr}
		restore, err := p.ShareTerminal(&shell, tty)
		if err != nil {
			return err
		}
		p.atExit(restore)
		defer restore()
		return conn.Interact(ctx, shell)
	}
	for result, err := range f.Run(ctx, []*roster.Host{h}, interact, fleet.Rollout{}) {
		if err != nil {
			return err
		}
		if exit, ok := errors.AsType[*sshrun.ExitError](result.Err); ok {
			return withStatus(min(max(exit.Code, 1), 255), nil)
		}
		return hostError(h.Name, result.Result)
	}
	return nil
}
