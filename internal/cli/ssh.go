package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/report"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

func (a *app) sshCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "ssh NAME [-- COMMAND...]",
		Short: "Log in to exactly one host",
		Long: `Log in to exactly one host, by its own route and with its own settings. There is
a terminal if roster has one. The exit status is that of the remote command.`,
		Example: `  roster ssh web-1
  roster ssh i-0abc1234def567890 -- top`,
		Args: usage(1, 1, true),
		RunE: func(cmd *cobra.Command, args []string) error { return a.ssh(cmd, args, &f) },
	}
	f.registerLogin(cmd.Flags())
	cmd.Flags().BoolVarP(&f.as.TTY, "tty", "t", false, "ask for a terminal even if roster has none")
	return cmd
}

func (a *app) ssh(cmd *cobra.Command, args []string, f *runFlags) error {
	name, words := splitArgs(cmd, args)
	q, err := a.begin(cmd, name)
	if err != nil {
		return err
	}
	h, err := a.findOne(cmd.Context(), q)
	if err != nil {
		return err
	}
	tasks, dialer, err := a.login(cmd, []*roster.Host{h}, f)
	if err != nil {
		return err
	}
	if tasks[0].Err != nil {
		return hostError(h.Name, tasks[0].Err)
	}
	conn, err := dialer.Dial(cmd.Context(), tasks[0].Target)
	if err != nil {
		return hostError(h.Name, err)
	}
	shell := sshrun.Shell{Line: strings.Join(words, " "), Stdin: a.Stdin, Stdout: a.stdout, Stderr: a.stderr}
	restore, err := a.console.ShareTerminal(&shell, f.as.TTY)
	if err != nil {
		return err
	}
	a.atExit(restore)
	defer restore()
	err = conn.Interact(cmd.Context(), shell)
	if exit, ok := errors.AsType[*sshrun.ExitError](err); ok {
		return withStatus(min(max(exit.Code, 1), 255), nil)
	}
	return hostError(h.Name, err)
}

// hostError reports the failure of a command that has one host and no summary.
func hostError(name string, err error) error {
	if err == nil {
		return nil
	}
	result := sshrun.ResultOf(err)
	message := fmt.Sprintf("%s: %s: %s", name, result.Status, escape.Line(err.Error()))
	if next := report.NextStep(result); next != "" && result.Status == sshrun.Unreachable {
		message += "\nnext: " + next
	}
	return withStatus(runStatus([]sshrun.Result{result}), errors.New(message))
}
