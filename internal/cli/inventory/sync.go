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
	sync      syncer.Sync
	style     render.Style
	maxShrink units.Share
}

func newSync(f *factory.Factory) *cobra.Command {
	opts := syncOptions{maxShrink: units.Share{N: 50, Percent: true, Given: true}}
	cmd := &cobra.Command{
		Use:   "sync [TARGET] -o FILE",
		Short: "Keep a roster file current, from cron",
		Long: `Replace FILE atomically, and only if it would change. If a source fails, its
hosts from the last good sync are kept. sync never prompts, and prints nothing
unless something changed or failed.`,
		Example: `  roster sync -o /etc/salt/roster
  roster sync -o hosts.yaml --format ansible --on-change ./publish
  roster sync -o /etc/salt/roster --check`,
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runSync(cmd.Context(), f, args, &opts) },
	}
	flags := cmd.Flags()
	addStyleFlags(flags, &opts.style)
	flags.StringVarP(&opts.sync.File, "output", "o", "", "the `FILE` to keep current")
	flags.BoolVar(&opts.sync.Force, "force", false,
		"replace a file that another command wrote, or that would empty or shrink")
	flags.BoolVar(&opts.sync.Check, "check", false, "print the difference, and write nothing")
	flags.Var(&opts.maxShrink, "max-shrink", "refuse to lose more than five hosts and this `PERCENT` of them")
	flags.StringVar(&opts.sync.OnChange, "on-change", "", "run the shell `COMMAND` once for each new content of the file")
	flags.StringVar(&opts.sync.MetricsFile, "metrics-file", "", "write Prometheus metrics to `FILE`")
	return cmd
}

func runSync(ctx context.Context, f *factory.Factory, args []string, opts *syncOptions) error {
	if err := errors.Join(opts.check(), f.RefusePartial("sync")); err != nil {
		return err
	}
	printWarnings := f.Console.HoldWarnings()
	w, err := f.Open(ctx, args, factory.OpenOptions{Unattended: true})
	if err != nil {
		printWarnings()
		return errors.Join(err, opts.sync.RecordFailure())
	}
	opts.sync.Fleet = w.Fleet
	opts.sync.Writer = w.RosterWriter(opts.style)
	opts.sync.Target = w.Target
	opts.sync.TargetGiven = w.TargetGiven
	opts.sync.Providers = f.Flags.Access.Providers
	opts.sync.MaxShrink = opts.maxShrink.N
	opts.sync.HookOutput = f.Console.Stderr
	outcome, err := opts.sync.Run(ctx)
	if outcome.Differs || len(outcome.Stale) > 0 || err != nil {
		printWarnings()
	}
	if !f.Flags.Quiet || opts.sync.Check {
		err = errors.Join(err, outcome.Print(f.Console.Stdout, opts.sync.File))
	}
	return syncError(outcome, err, opts.sync.Check)
}

func (opts *syncOptions) check() error {
	switch {
	case opts.sync.File == "" || opts.sync.File == "-":
		return errors.New("sync needs -o FILE; for stdout, use gen")
	case opts.sync.MetricsFile != "" && paths.Abs(opts.sync.MetricsFile) == paths.Abs(opts.sync.File):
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
