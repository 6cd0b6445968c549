package cli

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/schedule"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/roster"
)

func (a *app) scheduleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedule",
		Short: "Keep scheduled jobs for each host",
		Long: `Keep jobs for hosts that run no agent. Each host's jobs are saved in
schedule.d/NAME/_schedule.yaml in the config folder. There is no daemon: cron
calls "roster schedule run" each minute. Schedules are in UTC.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("schedule needs one of add, rm, ls and run") },
	}
	cmd.AddCommand(a.scheduleAddCommand(), a.scheduleRemoveCommand(), a.scheduleListCommand(), a.scheduleRunCommand())
	return cmd
}

func (a *app) beginSchedule(cmd *cobra.Command, args []string) (q query, s *schedule.Scheduler, err error) {
	if err := a.refusePartial(cmd); err != nil {
		return q, nil, err
	}
	if q, err = a.begin(cmd, args); err != nil {
		return q, nil, err
	}
	book, err := schedule.Load(a.config)
	return q, &schedule.Scheduler{
		Book: book, ConfigDir: a.config.Dir, StateDir: a.options.StateDir, Inventory: a.config.Name,
		Now: a.Now, Warn: a.warnAlways,
	}, err
}

func (a *app) scheduleAddCommand() *cobra.Command {
	var j schedule.Job
	cmd := &cobra.Command{
		Use:   "add TARGET JOB (--cron SPEC | --every TIME) (-- COMMAND... | --apply [TASK...])",
		Short: "Save a job for each host of a target",
		Example: `  roster schedule add 'db-*' backup --cron '30 2 * * *' -- /usr/local/bin/backup
  roster schedule add 'web-*' converge --every 6h --apply`,
		Args: func(cmd *cobra.Command, args []string) error {
			if j.Apply {
				return usage(2, math.MaxInt, true)(cmd, args)
			}
			return usage(2, 2, true)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			before, words := splitArgs(cmd, args)
			j.Name, j.Tasks, j.Command = before[1], before[2:], strings.TrimSpace(strings.Join(words, " "))
			if err := errors.Join(j.Check(), a.refuseDemoSudo(j.Sudo)); err != nil {
				return err
			}
			return a.scheduleAdd(cmd, before, &j)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&j.Cron, "cron", "", "when to run, as a crontab `SPEC` in UTC")
	flags.StringVar(&j.Every, "every", "", "run this `TIME` after the last start")
	flags.BoolVar(&j.Apply, "apply", false, "apply the host's tasks, in place of a command")
	flags.StringVar(&j.Timeout, "timeout", "", "`TIME` for the job (default 1h)")
	flags.BoolVar(&j.Sudo, "sudo", false, "run the job under sudo")
	return cmd
}

func (a *app) scheduleAdd(cmd *cobra.Command, args []string, j *schedule.Job) error {
	q, s, err := a.beginSchedule(cmd, args)
	if err != nil {
		return err
	}
	hosts, err := a.findForLogin(cmd.Context(), q)
	if err != nil {
		return err
	}
	t, _ := target.Parse(q.Target) // it has selected hosts
	named := map[string]bool{}
	for _, literal := range t.Literals {
		named[literal] = true
	}
	// A job under the bare name reaches any twin. That is wrong for an instance that
	// is a twin, was one, may have one out of sight, or was asked for by its id.
	folders := namesOf(hosts)
	for i, h := range hosts {
		if h.Instance != nil && (s.Folders[h.Key()] != nil || len(a.flags.providers) > 0 || named[h.Instance.ID] || named[h.Key()]) {
			folders[i] = h.Key()
		}
	}
	if err := s.Add(cmd.Context(), folders, j); err != nil {
		return err
	}
	a.log.Info(fmt.Sprintf("saved %s for %s: %s", j.Name, english.Plural(len(hosts), "host", ""), briefly(namesOf(hosts))))
	return nil
}

func (a *app) scheduleRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm TARGET JOB",
		Short:   "Remove a job from each host of a target",
		Long:    `Remove a job from each host of a target. A name also selects a host that has left the fleet.`,
		Example: `  roster schedule rm db-2 backup`,
		Args:    usage(2, 2, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, view, err := a.viewSchedules(cmd, args)
			if err != nil {
				return err
			}
			folders, err := view.foldersWith(s.Book, args[1])
			if err != nil {
				return err
			}
			if err := s.Remove(cmd.Context(), folders, args[1]); err != nil {
				return err
			}
			a.log.Info(fmt.Sprintf("removed %s from %s", args[1], briefly(folders)))
			return nil
		},
	}
}

// foldersWith returns the selected hosts' folders that hold a job. It refuses one that an unselected twin shares.
func (v scheduleView) foldersWith(book *schedule.Book, job string) ([]string, error) {
	chosen := map[*roster.Host]bool{}
	folders := slices.Clone(v.departed)
	for _, h := range v.selected {
		chosen[h], folders = true, append(folders, schedule.FoldersOf(h)...)
	}
	holding := map[string]bool{}
	for _, folder := range folders {
		if err := book.Broken[folder]; err != nil {
			return nil, err
		}
		if slices.ContainsFunc(book.Folders[folder], func(j *schedule.Job) bool { return j.Name == job }) {
			holding[folder] = true
		}
	}
	for _, h := range v.fleet {
		if holding[h.SharedName()] && !chosen[h] {
			return nil, fmt.Errorf("%s is saved under the name %s, which %s shares; use that name as the target", job, h.BareName, h.Name)
		}
	}
	if len(holding) == 0 {
		return nil, withStatus(exitNoHosts, fmt.Errorf("no selected host has a job %q of its own; jobs under schedules are removed in the config", job))
	}
	return slices.Collect(maps.Keys(holding)), nil
}
