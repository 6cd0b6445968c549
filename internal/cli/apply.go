package cli

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/feature/params"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

func newApplyCommand(o *opener) *cobra.Command {
	var opts tasks.ApplyOptions
	var vars []string
	cmd := &cobra.Command{
		Use:   "apply TARGET [TASK...]",
		Short: "Apply the tasks assigned to hosts",
		Long: `Apply the tasks assigned to each host. Tasks that are named, as TASK or
ENV/TASK, are applied in their place, assigned or not. A host's sudo, sudo_user
and tty settings hold here.`,
		Example: `  roster apply 'web-*' --check
  roster apply 'web-*' --canary 1 --batch 25%
  roster apply web-1 nginx --var nginx.workers=8`,
		Args: usage(1, math.MaxInt, false),
	}
	r := newChangingRunner(o, cmd)
	cmd.Flags().BoolVar(&opts.Check, "check", false, "print the differences, and change nothing")
	cmd.Flags().StringArrayVar(&vars, "var", nil, "set the var `PATH=VALUE` on top of all others (repeatable)")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		opts.Vars, err = params.Overrides(vars)
		if err := cmp.Or(err, o.refusePartial(cmd)); err != nil {
			return err
		}
		w, err := o.open(cmd, args)
		if err != nil {
			return err
		}
		opts.Tasks, opts.Store = args[1:], w.store
		return runApply(cmd.Context(), r, w, opts)
	}
	return cmd
}

func runApply(ctx context.Context, r *runner, w *workspace, opts tasks.ApplyOptions) error {
	library, err := tasks.Open(w.config)
	if err != nil {
		return err
	}
	opts.CheckCommand = r.waves.CheckCommand
	var drift drift
	var hadSteps atomic.Bool
	j := job{
		rules:   library.Rules(opts.Tasks),
		secrets: params.Texts(opts.Vars),
		rollout: fleet.Rollout{OpenFiles: 3, HostAs: true},
		review:  func(_ context.Context, hosts []*roster.Host) error { return library.Review(hosts, opts) },
		work: func(ctx context.Context, s *fleet.Session) error {
			err := library.Apply(ctx, s, opts)
			drift.count(slices.ContainsFunc(s.Steps, func(step fleet.Step) bool { return step.Status == tasks.WouldChange }))
			if len(s.Steps) > 0 {
				hadSteps.Store(true)
			}
			return err
		},
	}
	if opts.Check {
		err = drift.find(ctx, r, w, j)
	} else {
		j.what = strings.TrimSpace("apply " + strings.Join(opts.Tasks, " "))
		j.changes = true
		err = r.onTarget(ctx, w, j)
	}
	if statusOf(err) == exitOK && !hadSteps.Load() && !r.dryRun && r.resuming == nil {
		return tasks.ErrNothingToApply
	}
	return err
}
