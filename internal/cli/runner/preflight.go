package runner

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// Preflight asks for the confirmation and the passwords that a run needs, and makes the last checks before it starts.
func (r *Runner) Preflight(ctx context.Context, hosts []*roster.Host, run Run) (err error) {
	asksSudoPassword := run.Spec.Sudo.AskPassword || run.AskSudoPassword
	if err := r.factory.RefuseDemoSudo(run.Spec.Sudo.Wanted() || asksSudoPassword); err != nil {
		return err
	}
	if run.Spec.Work.Changes() && !run.Spec.Work.Release && run.Line == "" {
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
	return r.ask(ctx, question, fmt.Sprintf("this would touch %s, which is more than confirm_over", count))
}

// ask returns nil if the user answers yes, or has given --yes. why is for the error if nobody can be asked.
func (r *Runner) ask(ctx context.Context, question, why string) error {
	if r.options.Yes {
		return nil
	}
	yes, err := r.factory.Console.Confirm(ctx, question)
	switch {
	case errors.Is(err, console.ErrNoTerminal):
		return fmt.Errorf("%s, and %w; add --yes", why, err)
	case err == nil && !yes:
		return errors.New("nothing was started")
	}
	return err
}

// confirmTakeover asks before this user continues another person's run, or one whose hooks may still be running on
// another machine. It shows both before it asks, since --yes answers both. It returns those hooks.
func (r *Runner) confirmTakeover(ctx context.Context, hosts []*roster.Host, run Run) (hooks []fleet.HookElsewhere, _ error) {
	console := r.factory.Console
	if run.Owner != "" {
		report.DescribeRun(console.Stderr, run.Spec)
		fmt.Fprintf(console.Stderr, "%-7s %s\n", "hosts:", escape.Line(target.Fold(roster.Names(hosts))))
	}
	// A new run skips the hosts of such hooks, because its --yes was not meant for this question.
	if isNew := run.Resume == nil && !run.Spec.Work.Release; !isNew && run.LocksHosts() {
		hooks, _ = r.workspace.Fleet.HooksElsewhere(hosts, run.Resume) // after an error, the run does not start either
	}
	for _, h := range hooks {
		console.Log.Log(ctx, fleet.LevelAlert, fmt.Sprintf(
			"run %s began its %s hook for %s on %s, and roster cannot tell from here whether it has ended",
			h.Run, h.Stage, h.Host, h.Machine))
	}
	if len(hooks) > 0 {
		const question = "Have you made sure that no such hook is still running?"
		if err := r.ask(ctx, question, "a hook may still be running"); err != nil {
			return nil, err
		}
	}
	if run.Owner == "" {
		return hooks, nil
	}
	return hooks, r.ask(ctx, "This run was started by "+run.Owner+". Continue it?", "this run was started by "+run.Owner)
}
