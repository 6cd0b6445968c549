package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/cli/exit"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/runner"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/feature/schedule"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

type resumeOptions struct {
	run      runner.Options
	retry    fleet.Retries
	input    inputFlags
	takeOver bool
}

func newResume(f *factory.Factory) *cobra.Command {
	var o resumeOptions
	cmd := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Continue a run that was interrupted",
		Long: `Continue a run with the same work, flags and waves, on the same instances.
Each host continues from the stage that failed or was interrupted. Work that
passed is never repeated. Hosts whose work itself failed or was lost are listed
and skipped, unless you add --retry-failed or --retry-lost.

RUN is an id from "roster history", a prefix of one, or "last". The default is
your latest rollout if that is unfinished, and otherwise your last run.
Passwords, stdin and the values of --env and --var are not stored, so give those
flags again.

With a state in a bucket, anyone can resume a run that has been silent for two
minutes. roster shows the plan of another person's run, and asks.`,
		Example: `  roster resume
  roster resume k3f9 --retry-failed`,
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runResume(cmd.Context(), f, args, &o) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.retry.Failed, "retry-failed", false, "retry the hosts whose work failed or timed out")
	flags.BoolVar(&o.retry.Lost, "retry-lost", false, "retry the hosts where the work may have been done")
	flags.BoolVar(&o.takeOver, "take-over", false, "in a bucket, do not wait until the run has been silent for two minutes")
	runner.AddSomeRolloutFlags(flags, &o.run.Spec.Rollout,
		"max_fail", "until", "lock_wait", "health", "health_timeout", "health_for", "reboot_timeout",
		"allow_outage", "adjust_group")
	flags.BoolVar(&o.run.DryRun, "dry-run", false, "show the hosts and waves that are left, and connect to none")
	f.Flags.AddLogin(flags)
	f.Flags.AddOptions(flags, "parallel", "timeout")
	o.run.Output.AddFlags(flags)
	o.run.AddYesFlag(flags)
	o.input.addFlags(flags)
	return cmd
}

func runResume(ctx context.Context, f *factory.Factory, args []string, o *resumeOptions) error {
	opened, recorded, err := findRun(ctx, f, args, (*fleet.Fleet).RunToResume)
	if err != nil {
		return err
	}
	s, err := recorded.Spec()
	if err == nil {
		err = opened.Localize(s)
	}
	if err == nil {
		s.Rollout.LockWait = "" // a scheduled run's wait was for its own firing
		s.Rollout.Override(o.run.Spec.Rollout)
		o.run.Spec.Rollout = s.Rollout
		err = o.check(f, s)
	}
	if err != nil {
		return fmt.Errorf("run %s: %w", recorded.ID, err)
	}
	if !f.Flags.Quiet {
		printDescription(f.Console.Stderr, recorded.Summary)
	}
	s.OutDir = cmp.Or(paths.Abs(o.run.Output.Dir), s.OutDir)
	o.run.Output.Dir = s.OutDir
	// Open the fleet again, with the flags that the run had. Flags that are given now override the stored ones.
	access := f.Flags.Access.WithDefaults(s.Access)
	w, err := f.Open(ctx, nil, factory.OpenOptions{Access: &access})
	if err != nil {
		return err
	}
	plan := w.Fleet.Resume
	if o.takeOver {
		plan = w.Fleet.TakeOver
	}
	resumption, err := plan(ctx, recorded.ID, o.retry)
	if err != nil {
		return err
	}
	if len(resumption.Hosts) > 0 {
		o.input.takeFromJob(w, s, resumption.Hosts)
		if err := o.input.check(s, f.Flags.Access.AskPassword); err != nil {
			return fmt.Errorf("run %s %w", resumption.ID, err)
		}
	}
	skippedStatus := warnOfSkipped(ctx, f.Console.Log, resumption.Skipped, f.ResumeCommand(resumption.ID, s))
	if len(resumption.Hosts) == 0 {
		if !o.run.DryRun {
			if err := w.Fleet.EndOldProcess(resumption); err != nil {
				return err
			}
		}
		f.Console.Log.Info(fmt.Sprintf("run %s has nothing left to do", resumption.ID))
		if len(args) == 0 {
			mentionUnfinished(f, w, resumption.ID)
		}
		return exit.With(skippedStatus, nil)
	}
	s.Access = access
	err = o.continueRun(ctx, runner.New(f, w, &o.run), w, s, recorded, resumption)

	// The skipped hosts decide the exit status, unless the resumed hosts call for a worse one.
	resumedStatus := exit.StatusOf(err)
	resumedIsWorse := resumedStatus != exit.OK && resumedStatus != exit.Unreachable
	if o.run.DryRun || skippedStatus == exit.OK || resumedIsWorse {
		return err
	}
	count := english.Plural(len(resumption.Skipped), "host was", "hosts were")
	return exit.With(skippedStatus, fmt.Errorf("run %s is not finished: %s skipped", resumption.ID, count))
}

// mentionUnfinished names the newest other rollout that is unfinished, so that "nothing left to do" is not taken for
// the state of the fleet.
func mentionUnfinished(f *factory.Factory, w *factory.Workspace, resumed string) {
	status, err := w.Fleet.Status()
	if err != nil {
		return // the resume itself has succeeded
	}
	if i := slices.IndexFunc(status.Runs, func(run journal.Listed) bool { return run.ID != resumed }); i >= 0 {
		run := status.Runs[i]
		f.Console.Log.Warn(fmt.Sprintf("run %s, by %s, is not finished; see roster status", run.ID, run.User))
	}
}

// check reports flags that the run's kind of work cannot take.
func (o *resumeOptions) check(f *factory.Factory, s *spec.Spec) error {
	if err := o.input.refuseExtra(s); err != nil {
		return err
	}
	switch {
	case o.input.stdin && f.Flags.RosterFile == "-":
		return errors.New("--stdin cannot be used with --roster-file -")
	case s.Work.Kind() == spec.KindApply:
		return cmp.Or(f.RefusePartial("apply"), o.run.Check())
	case s.Work.Job != "":
		return cmp.Or(f.RefusePartial("schedule"), o.run.Check())
	}
	return o.run.Check()
}

func (o *resumeOptions) continueRun(
	ctx context.Context, r *runner.Runner, w *factory.Workspace, s *spec.Spec,
	recorded *fleet.RecordedRun, resumption *fleet.Resumption,
) error {
	env, err := runner.ResolveEnv(o.input.env)
	if err != nil {
		return err
	}
	input := spec.Input{Env: env, Vars: o.input.vars}
	if o.input.stdin {
		if err := r.ReadStdin(ctx, &input); err != nil {
			return err
		}
	}
	prepared, err := w.Fleet.Prepare(s, input)
	if err != nil {
		return fmt.Errorf("run %s: %w", resumption.ID, err)
	}
	if s.Work.Job != "" {
		scheduler, err := schedule.Open(w.ScheduleOptions())
		if err != nil {
			return err
		}
		scheduler.Resume(prepared)
	}
	run := runner.Run{Prepared: prepared, Resume: resumption, AskSudoPassword: o.input.askSudoPassword}
	run.Owner = w.Fleet.Store().Colleague(recorded.Summary)
	return r.OnHosts(ctx, resumption.Hosts, run)
}

// warnOfSkipped says why each skipped host is not resumed, and returns the exit status that those hosts call for.
// command is the command line that resumes the run.
func warnOfSkipped(
	ctx context.Context, log *slog.Logger, skipped []fleet.SkippedHost, command string,
) (status int) {
	byReason := map[string][]string{}
	for _, h := range skipped {
		reason := whySkipped(h, command)
		byReason[reason] = append(byReason[reason], h.Name)
		status = exit.Worse(status, h.Status)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		log.Log(ctx, fleet.LevelAlert, "skipping "+target.Brief(byReason[reason])+": "+reason)
	}
	return status
}

func whySkipped(h fleet.SkippedHost, command string) string {
	state := string(h.Status)
	if h.OutOfService {
		state += ", and still out of service"
	}
	switch {
	case h.Gone:
		return state + ". It is no longer running, or has another address"
	case h.Status == sshrun.Lost:
		return state + ". The work may have been done. To repeat it anyway, run: " + command + " --retry-lost"
	}
	return state + ". Fix it, then run: " + command + " --retry-failed"
}
