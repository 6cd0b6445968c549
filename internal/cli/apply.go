package cli

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/tasks"
	"github.com/cloudroster/roster/sshrun"
)

func (a *app) applyCommand() *cobra.Command {
	var f runFlags
	var check bool
	cmd := &cobra.Command{
		Use:   "apply TARGET [TASK...]",
		Short: "Apply the tasks assigned to hosts",
		Long: `Apply the tasks assigned to each host. Tasks that are named, as TASK or ENV/TASK,
are applied in their place, assigned or not. A host's sudo, sudo_user and tty
settings hold here.`,
		Example: `  roster apply 'web-*' --check
  roster apply 'web-*' --canary 1 --batch 25%
  roster apply web-1 nginx`,
		Args: usage(1, math.MaxInt, false),
		RunE: func(cmd *cobra.Command, args []string) error { return a.apply(cmd, args, &f, check) },
	}
	f.registerFleet(cmd.Flags())
	f.registerSudo(cmd.Flags())
	cmd.Flags().BoolVar(&check, "check", false, "print the differences, and change nothing")
	return cmd
}

func (a *app) apply(cmd *cobra.Command, args []string, f *runFlags, check bool) error {
	if err := a.refusePartial(cmd); err != nil {
		return err
	}
	q, err := a.begin(cmd, args)
	if err != nil {
		return err
	}
	library, err := tasks.Open(a.config)
	if err != nil {
		return err
	}
	if check {
		f.health = "" // there is no work for it to follow
	}
	var drifted atomic.Int64
	err = a.onFleet(cmd, q, f, work{recorded: !check, files: 3, as: tasks.HostAs, job: func(r *hostRun) sshrun.Job {
		return func(ctx context.Context, conn *sshrun.Conn, out sshrun.Output) error {
			steps, err := library.Apply(ctx, conn, out, r.host, tasks.ApplyOptions{
				Tasks: args[1:], Check: check, As: r.as, StateDir: a.options.StateDir, Inventory: a.config.Name,
			})
			r.reporter.SetSteps(r.index, steps)
			if slices.ContainsFunc(steps, func(s tasks.Outcome) bool { return s.Status == tasks.WouldChange }) {
				drifted.Add(1)
			}
			return err
		}
	}})
	if n := int(drifted.Load()); n > 0 {
		a.log.Error(english.Plural(n, "host", "") + " would change")
		return withStatus(exitFailed, nil)
	}
	return err
}
