package inventory

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/cli/exit"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/feature/render"
	"github.com/cloudroster/roster/internal/feature/syncer"
)

type syncOptions struct {
	syncer.Sync
	style     render.Style
	maxShrink units.Share
}

func newSync(f *factory.Factory) *cobra.Command {
	opts := syncOptions{maxShrink: units.Share{N: 50, Percent: true, Given: true}}
	cmd := &cobra.Command{
		Use:   "sync [TARGET] -o FILE",
		Short: "Keep a roster file current, from cron",
		Long: `Replace FILE in one step, and only if it would change. A source that fails keeps
its hosts from the last good sync. It never prompts, and prints nothing unless
something changed or failed.`,
		Example: `  roster sync -o /etc/salt/roster
  roster sync -o hosts.yaml --format ansible --on-change ./publish
  roster sync -o /etc/salt/roster --check`,
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runSync(cmd.Context(), f, args, &opts) },
	}
	flags := cmd.Flags()
	addStyleFlags(flags, &opts.style)
	flags.StringVarP(&opts.File, "output", "o", "", "the `FILE` to keep current")
	flags.BoolVar(&opts.Force, "force", false, "replace a file that another command wrote, or that would empty or shrink")
	flags.BoolVar(&opts.Check, "check", false, "print the difference, and write nothing")
	flags.Var(&opts.maxShrink, "max-shrink", "refuse to lose more than five hosts and this `PERCENT` of them")
	flags.StringVar(&opts.OnChange, "on-change", "", "run the shell `COMMAND` once for each new content of the file")
	flags.StringVar(&opts.MetricsFile, "metrics-file", "", "write Prometheus metrics to `FILE`")
	return cmd
}

func runSync(ctx context.Context, f *factory.Factory, args []string, opts *syncOptions) error {
	if err := errors.Join(opts.check(), f.RefusePartial("sync")); err != nil {
		return err
	}
	release := f.Console.HoldWarnings()
	w, err := f.Open(ctx, args, factory.OpenOptions{Unattended: true})
	if err != nil {
		release()
		return errors.Join(err, opts.Abandon())
	}
	opts.Fleet = w.Fleet
	opts.Writer = w.RosterWriter(opts.style)
	opts.Target = w.Target
	opts.TargetGiven = w.TargetGiven
	opts.Providers = f.Flags.Access.Providers
	opts.MaxShrink = opts.maxShrink.N
	opts.HookOutput = f.Console.Stderr
	outcome, err := opts.Run(ctx)
	if outcome.Differs || len(outcome.Stale) > 0 || err != nil {
		release()
	}
	if !f.Flags.Quiet || opts.Check {
		err = errors.Join(err, outcome.Print(f.Console.Stdout, opts.File))
	}
	return syncError(outcome, err, opts.Check)
}

func (opts *syncOptions) check() error {
	switch {
	case opts.File == "" || opts.File == "-":
		return errors.New("sync needs -o FILE; for stdout, use gen")
	case opts.MetricsFile != "" && paths.Abs(opts.MetricsFile) == paths.Abs(opts.File):
		return errors.New("--metrics-file would replace the roster; give it a file of its own")
	case opts.maxShrink.N > 100:
		return errors.New("--max-shrink is a percentage, from 0 to 100")
	}
	return opts.style.Check()
}

// syncError adds the failed sources to a sync's error, and chooses the exit status.
func syncError(outcome syncer.Outcome, err error, check bool) error {
	var errs []error
	for _, stale := range outcome.Stale {
		errs = append(errs, errors.New(escape.Line(stale.String())))
	}
	all := errors.Join(append(errs, err)...)
	switch {
	case len(outcome.Stale) > 0 && (err == nil || errors.Is(err, syncer.ErrHook)):
		return exit.With(exit.Discovery, all)
	case all == nil && check && outcome.Differs:
		return exit.With(exit.Failed, nil)
	}
	return all
}
