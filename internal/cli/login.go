package cli

import (
	"fmt"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/connect"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// logins are the targets of one command, before any secret has been asked for.
type logins struct {
	*connect.Connector
	tasks []sshrun.Task
}

func (a *app) planLogins(cmd *cobra.Command, hosts []*roster.Host, password string) (l logins, err error) {
	l.Connector = &connect.Connector{
		Fleet: a.fleet, Policy: a.options.HostKeys, OwnTimeouts: !cmd.Flags().Changed("connect-timeout"),
		Password: password, Prompt: a.console.Prompter(cmd.Context()), Log: a.log,
	}
	a.atExit(l.Close)
	l.tasks, err = l.Tasks(cmd.Context(), hosts)
	return l, err
}

// login makes all that is needed to dial hosts. Every prompt comes here, before the first dial.
func (a *app) login(cmd *cobra.Command, hosts []*roster.Host, f *runFlags) ([]sshrun.Task, *sshrun.Dialer, error) {
	if err := a.refuseDemoSudo(f.as.Sudo || f.askSudoPass); err != nil {
		return nil, nil, err
	}
	a.announceDemo()
	var password string
	var err error
	if f.askPass {
		password, err = a.console.Ask(cmd.Context(), "--ask-pass", "SSH password")
	}
	if f.askSudoPass && err == nil {
		f.as.SudoPassword, err = a.console.Ask(cmd.Context(), "--ask-sudo-pass", "sudo password")
	}
	if err != nil {
		return nil, nil, err
	}
	l, err := a.planLogins(cmd, hosts, password)
	if err != nil {
		return nil, nil, err
	}
	if err := l.LoadKeys(nil); err != nil && !f.eachAlone {
		return nil, nil, err
	}
	dialer, err := a.newDialer(f)
	return l.tasks, dialer, err
}

func (a *app) newDialer(f *runFlags) (*sshrun.Dialer, error) {
	pins, err := sshrun.OpenPins(a.pins)
	d := &sshrun.Dialer{Pins: pins, ConnectTimeout: a.options.ConnectTimeout, KeepAlive: f.keepAlive.Duration}
	a.atExit(d.Close)
	a.dialling.Store(true)
	return d, err
}

// parallel lowers the option to what the open-file limit allows.
func (a *app) parallel(tasks []sshrun.Task, filesEach int) int {
	const reserved, proxyFiles = 48, 5
	for _, task := range tasks {
		if task.Target.Proxy != nil {
			filesEach += proxyFiles
			break
		}
	}
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return a.options.Parallel
	}
	fits := max((int(min(limit.Cur, 1<<30))-reserved)/(1+filesEach), 1)
	if fits < min(a.options.Parallel, len(tasks)) {
		a.warn(fmt.Sprintf("working on %d hosts at once, to fit the limit of %d open files", fits, limit.Cur))
	}
	return min(fits, a.options.Parallel)
}

// sudoAs adds the password that a host logs in with, which answers sudo too, as in salt-ssh.
func sudoAs(as sshrun.As, t *sshrun.Target) sshrun.As {
	if as.SudoPassword == "" {
		as.SudoPassword = t.Credentials.Password
	}
	return as
}
