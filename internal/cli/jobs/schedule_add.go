package jobs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/runner"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/feature/schedule"
	"github.com/cloudroster/roster/roster"
)

type scheduleAddOptions struct {
	job            schedule.Job
	apply, durable bool
}

func newScheduleAdd(f *factory.Factory) *cobra.Command {
	var o scheduleAddOptions
	cmd := &cobra.Command{
		Use:   "add TARGET JOB (--cron SPEC | --every TIME) (-- COMMAND... | --apply [TASK...])",
		Short: "Save a job for each host of a target",
		Long: `Save a job for each host of a target. Waves, hooks, reboots and health checks
work as in "roster run", across the hosts that have the job when it is due.
Hooks run in the config folder. If the job reboots, the command is optional.`,
		Example: `  roster schedule add 'db-*' backup --cron '30 2 * * *' -- /usr/local/bin/backup
  roster schedule add 'web-*' converge --every 6h --splay 30m --apply
  roster schedule add tag.Role=web restart --cron '0 3 * * sun' \
      --timezone Europe/Berlin --canary 1 --batch 25% --drain --reboot`,
		Args: func(cmd *cobra.Command, args []string) error {
			if o.apply {
				return factory.Args(2, math.MaxInt, true)(cmd, args)
			}
			return factory.Args(2, 2, true)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			before, words := factory.SplitArgs(cmd, args)
			o.job.Name = before[1]
			o.setWork(strings.TrimSpace(strings.Join(words, " ")), before[2:])
			return runScheduleAdd(cmd.Context(), f, before, &o.job)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.job.Cron, "cron", "", "when to run, as a crontab `SPEC`")
	flags.StringVar(&o.job.Every, "every", "", "run this `TIME` after the last start")
	flags.StringVar(&o.job.Timezone, "timezone", "", "the `ZONE` of the schedule, such as Europe/Berlin (default UTC)")
	flags.StringVar(&o.job.Splay, "splay", "", "spread the hosts' starts over this `TIME`")
	flags.StringVar(&o.job.StartWithin, "start-within", "",
		"`TIME` after its firing in which a rollout may start (default 1h)")
	flags.BoolVar(&o.apply, "apply", false, "apply the host's tasks, in place of a command")
	flags.StringVar(&o.job.Spec.Access.Options.Timeout, "timeout", "", "`TIME` for the job (default 1h)")
	flags.BoolVar(&o.job.Spec.Sudo.Enabled, "sudo", false, "run the job under sudo")
	flags.BoolVar(&o.durable, "durable", false, runner.DurableUsage)
	runner.AddRolloutFlags(flags, &o.job.Spec.Rollout, false)
	runner.AddRolloutFlags(flags, &o.job.Spec.Rollout, true)
	return cmd
}

// setWork sets the job's command or tasks. If both were given it sets both, so that Job.Check reports the mistake.
func (o *scheduleAddOptions) setWork(line string, tasks []string) {
	if line != "" || !o.apply {
		o.job.Spec.Work.Command = &spec.Command{Line: line, Durable: o.durable}
	}
	if o.apply {
		o.job.Spec.Work.Apply = &spec.Apply{Tasks: tasks, Durable: o.durable}
	}
}

func runScheduleAdd(ctx context.Context, f *factory.Factory, args []string, job *schedule.Job) error {
	if err := errors.Join(job.Check(), f.RefuseDemoSudo(job.Spec.Sudo.Enabled)); err != nil {
		return err
	}
	s, w, err := openScheduler(ctx, f, "add", args, factory.OpenOptions{})
	if err != nil {
		return err
	}
	access := w.Access.Absolute()
	job.Spec.Access.User = access.User
	job.Spec.Access.Port = access.Port
	job.Spec.Access.PrivateKey = access.PrivateKey
	hosts, err := s.Add(ctx, w.Target, job)
	if err != nil {
		return err
	}
	count := english.Plural(len(hosts), "host", "")
	f.Console.Log.Info(fmt.Sprintf("saved %s for %s: %s", job.Name, count, target.Brief(roster.Names(hosts))))
	return nil
}
