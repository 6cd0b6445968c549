package runner

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/roster"
)

// Preflight asks for the confirmation and the passwords that a run needs, and makes the last checks before it starts.
func (r *Runner) Preflight(ctx context.Context, hosts []*roster.Host, run Run) (err error) {
	asksSudoPassword := run.Spec.Sudo.AskPassword || run.AskSudoPassword
	if err := r.factory.RefuseDemoSudo(run.Spec.Sudo.Wanted() || asksSudoPassword); err != nil {
		return err
	}
	if run.Spec.Work.Changes() && run.Line == "" {
		if err := r.Confirm(ctx, hosts, run.Spec.Work.String()); err != nil {
			return err
		}
	}
	if err := r.workspace.BeforeLogin(ctx, hosts); err != nil {
		return err
	}
	if asksSudoPassword {
		if r.sudoPassword == "" {
			if r.sudoPassword, err = r.workspace.Ask(ctx, "--ask-sudo-pass", "sudo password"); err != nil {
				return err
			}
		}
		run.Input.SudoPassword = r.sudoPassword
	}
	if run.LastCheck != nil {
		if err := run.LastCheck(); err != nil {
			return err
		}
	}
	if dir := r.options.Output.Dir; dir != "" && !run.Silent {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return fmt.Errorf("--out-dir: %w", err)
		}
		run.Needs.OpenFiles += 2 // NAME.stdout and NAME.stderr
	}
	return nil
}

// Confirm asks whether to do some work, if there are more hosts than confirm_over allows.
func (r *Runner) Confirm(ctx context.Context, hosts []*roster.Host, work string) error {
	hosts = roster.Present(hosts)
	threshold := r.workspace.Options.ConfirmOver
	if r.options.Yes || threshold == nil || len(hosts) <= *threshold {
		return nil
	}
	count := english.Plural(len(hosts), "host", "")
	question := fmt.Sprintf("On %s (%s): %.200s. Continue?", count, target.Brief(roster.Names(hosts)), work)
	yes, err := r.factory.Console.Confirm(ctx, question)
	switch {
	case errors.Is(err, console.ErrNoTerminal):
		return fmt.Errorf("this would touch %s, which is more than confirm_over, and %w; add --yes", count, err)
	case err == nil && !yes:
		return errors.New("nothing was started")
	}
	return err
}
