package cli

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/feature/schedule"
	"github.com/cloudroster/roster/roster"
)

// A scheduleOpener is an opener for the schedule commands.
type scheduleOpener struct {
	*opener
	now func() time.Time
}

func newScheduleCommand(o *opener, now func() time.Time) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedule",
		Short: "Keep scheduled jobs for each host",
		Long: `Keep jobs for hosts that run no agent. Each host's jobs are saved in
schedule.d/NAME/_schedule.yaml in the config folder. There is no daemon: cron
calls "roster schedule run" each minute.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("schedule needs one of add, rm, ls and run") },
	}
	s := scheduleOpener{o, now}
	cmd.AddCommand(newScheduleAddCommand(s), newScheduleRemoveCommand(s), newScheduleListCommand(s), newScheduleRunCommand(s), newScheduleResumeCommand(s))
	return cmd
}

func (o scheduleOpener) scheduler(cmd *cobra.Command, args []string) (*schedule.Scheduler, *workspace, error) {
	if err := o.refusePartial(cmd); err != nil {
		return nil, nil, err
	}
	w, err := o.open(cmd, args)
	if err != nil {
		return nil, nil, err
	}
	s, err := schedule.Open(schedule.Options{
		Fleet: w.fleet, Config: w.config, SomeProviders: len(o.flags.providers) > 0, Now: o.now, Log: o.Log,
	})
	return s, w, err
}

func (o scheduleOpener) view(cmd *cobra.Command, args []string) (*schedule.View, error) {
	s, w, err := o.scheduler(cmd, args)
	if err != nil {
		return nil, err
	}
	return s.View(cmd.Context(), w.target, w.targetGiven)
}

func newScheduleAddCommand(o scheduleOpener) *cobra.Command {
	var j schedule.Job
	rollout := schedule.RolloutFlags()
	cmd := &cobra.Command{
		Use:   "add TARGET JOB (--cron SPEC | --every TIME) (-- COMMAND... | --apply [TASK...])",
		Short: "Save a job for each host of a target",
		Long: `Save a job for each host of a target. Waves, hooks, reboots and health checks
are those of "roster run", over the hosts that have the job when it is due.
Hooks run in the config folder. With a reboot there need be no command.`,
		Example: `  roster schedule add 'db-*' backup --cron '30 2 * * *' -- /usr/local/bin/backup
  roster schedule add 'web-*' converge --every 6h --splay 30m --apply
  roster schedule add tag.Role=web patch --cron '0 3 * * sun' \
      --timezone Europe/Berlin --sudo --durable --canary 1 --batch 25% \
      --before ./drain --after ./undrain --reboot -- apt-get -y upgrade`,
		Args: func(cmd *cobra.Command, args []string) error {
			if j.Apply {
				return usage(2, math.MaxInt, true)(cmd, args)
			}
			return usage(2, 2, true)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			before, words := splitArgs(cmd, args)
			j.Name, j.Tasks, j.Command = before[1], before[2:], strings.TrimSpace(strings.Join(words, " "))
			j.TakeRollout(rollout)
			if err := errors.Join(j.Check(), o.refuseDemoSudo(j.Sudo)); err != nil {
				return err
			}
			s, w, err := o.scheduler(cmd, before)
			if err != nil {
				return err
			}
			for _, name := range []string{"user", "port", "priv"} {
				if cmd.Flags().Changed(name) {
					o.Log.Warn("--" + name + " is not saved with the job; set it for the hosts in the config")
				}
			}
			hosts, err := s.Add(cmd.Context(), w.target, &j)
			if err == nil {
				o.Log.Info(fmt.Sprintf("saved %s for %s: %s", j.Name, english.Plural(len(hosts), "host", ""), target.Brief(roster.Names(hosts))))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&j.Cron, "cron", "", "when to run, as a crontab `SPEC`")
	flags.StringVar(&j.Every, "every", "", "run this `TIME` after the last start")
	flags.StringVar(&j.Timezone, "timezone", "", "the `ZONE` of the schedule, such as Europe/Berlin (default UTC)")
	flags.StringVar(&j.Splay, "splay", "", "spread the hosts' starts over this `TIME`")
	flags.BoolVar(&j.Apply, "apply", false, "apply the host's tasks, in place of a command")
	flags.StringVar(&j.Timeout, "timeout", "", "`TIME` for the job (default 1h)")
	flags.BoolVar(&j.Sudo, "sudo", false, "run the job under sudo")
	flags.BoolVar(&j.Durable, "durable", false, durableUsage)
	flags.AddFlagSet(rollout)
	return cmd
}

func newScheduleRemoveCommand(o scheduleOpener) *cobra.Command {
	return &cobra.Command{
		Use:   "rm TARGET JOB",
		Short: "Remove a job from each host of a target",
		Long: `Remove a job from each host of a target. A name also selects a host that has
left the fleet.`,
		Example: `  roster schedule rm db-2 backup`,
		Args:    usage(2, 2, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			view, err := o.view(cmd, args)
			if err != nil {
				return err
			}
			folders, err := view.Remove(cmd.Context(), args[1])
			if err == nil {
				o.Log.Info(fmt.Sprintf("removed %s from %s", args[1], target.Brief(folders)))
			}
			return err
		},
	}
}
