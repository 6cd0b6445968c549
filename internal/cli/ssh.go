package cli

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/feature/forward"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

type sshOptions struct {
	oneHostFlags
	tty, agent bool
}

func newSSHCommand(o *opener) *cobra.Command {
	var opts sshOptions
	cmd := &cobra.Command{
		Use:   "ssh [USER@]NAME [COMMAND...]",
		Short: "Log in to exactly one host",
		Long: `Log in to exactly one host, by its own route and with its own settings. There is
a terminal if roster has one. The exit status is that of the remote command.

The first word after NAME that is no flag starts the command. So "roster ssh"
can stand in for ssh in rsync and git. For ssh's -p and -i, use --port and
--priv. For its -L and -D, use roster forward.`,
		Example: `  roster ssh web-1
  roster ssh deploy@i-0abc1234def567890 df -h
  roster ssh --any 'tag.Role=web' uptime
  rsync -a -e 'roster ssh' site/ web-1:site/
  GIT_SSH_COMMAND='roster ssh' git clone git-1:app.git`,
		Args: usage(1, math.MaxInt, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			words, err := flagsAfterName(cmd, args)
			if err != nil {
				return err
			}
			if o.flags.list && slices.ContainsFunc(args, isForwarding) {
				return errors.New("here -L means that NAME is a list; to forward a port, use roster forward NAME PORT:HOST:PORT")
			}
			f, hosts, err := opts.find(o, cmd, args[0])
			if err != nil {
				return err
			}
			if opts.agent && os.Getenv("SSH_AUTH_SOCK") == "" {
				o.Log.Warn("-A may have no agent to forward: SSH_AUTH_SOCK is not set")
			}
			if opts.agent {
				for _, h := range hosts {
					h.SSHOptions = slices.Concat([]string{"ForwardAgent=yes"}, h.SSHOptions)
				}
			}
			return onOneHost(cmd.Context(), o.process, f, hosts, interact(o.process, strings.Join(words, " "), opts.tty))
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	o.flags.registerLogin(flags)
	opts.register(flags)
	flags.BoolVarP(&opts.tty, "tty", "t", false, "ask for a terminal even if roster has none")
	flags.BoolVarP(&opts.agent, "forward-agent", "A", false, "let the host use your SSH agent")
	return cmd
}

func isForwarding(word string) bool {
	_, err := forward.Parse(word)
	return err == nil
}

// flagsAfterName parses the flags that follow the first of args, and returns the words from the first that is none.
func flagsAfterName(cmd *cobra.Command, args []string) ([]string, error) {
	if cmd.ArgsLenAtDash() == 0 {
		return args[1:], nil
	}
	if err := cmd.Flags().Parse(args[1:]); err != nil {
		return nil, cmd.FlagErrorFunc()(cmd, err)
	}
	if cmd.Flags().Changed("help") {
		return nil, pflag.ErrHelp
	}
	return cmd.Flags().Args(), nil
}

func interact(p *process, line string, tty bool) fleet.Work {
	return func(ctx context.Context, s *fleet.Session) error {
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
}
