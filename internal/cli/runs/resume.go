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

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/cli/exit"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/runner"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

type resumeOptions struct {
	run     runner.Options
	retry   fleet.Retries
	maxFail units.Share
	again   givenAgain
}

func newResume(f *factory.Factory) *cobra.Command {
	var o resumeOptions
	cmd := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Continue a run that was interrupted",
		Long: `Go on with a run, with the same work, flags and waves, on the same instances.
First it collects --durable work, and carries on hosts that were caught in
mid-turn. Then it starts those on which nothing began. Hosts that failed or were
lost are named and left alone, unless a flag asks for them.

RUN is an id from "roster history", the start of one, or last, the default.
Passwords, input and the values of --env and --var are not kept, so give those
flags again.`,
		Example: `  roster resume
  roster resume k3f9 --retry-failed`,
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runResume(cmd.Context(), f, args, &o) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.retry.Failed, "retry-failed", false, "retry the hosts that failed or timed out")
	flags.BoolVar(&o.retry.Lost, "retry-lost", false, "retry the hosts where the work may have been done")
	flags.Var(&o.maxFail, "max-fail", "start no more hosts once more than this many of those that are left are not ok")
	flags.BoolVar(&o.run.DryRun, "dry-run", false, "show the hosts and waves that are left, and connect to none")
	f.Flags.AddLogin(flags)
	f.Flags.AddOptions(flags, "parallel")
	o.run.Output.AddFlags(flags)
	o.run.AddYesFlag(flags)
	o.again.addFlags(flags)
	return cmd
}

func runResume(ctx context.Context, f *factory.Factory, args []string, o *resumeOptions) error {
	recorded, err := findRun(ctx, f, args)
	if err != nil {
		return err
	}
	s, err := recorded.Spec()
	if err == nil {
		err = o.check(f, s)
	}
	if err != nil {
		return fmt.Errorf("run %s: %w", recorded.ID, err)
	}
	if o.maxFail.Given {
		s.Rollout.MaxFail = o.maxFail
	}
	// The fleet is opened again, as the run had it. Flags that are given now win over the stored ones.
	access := f.Flags.Access.Over(s.Access)
	w, err := f.Open(ctx, nil, factory.OpenOptions{Access: &access})
	if err != nil {
		return err
	}
	rest, err := w.Fleet.Resume(ctx, recorded.ID, o.retry)
	if err != nil {
		return err
	}
	if len(rest.Hosts) > 0 {
		if err := o.again.check(s, f.Flags.Access.AskPassword); err != nil {
			return fmt.Errorf("run %s %w", rest.ID, err)
		}
	}
	skipped := warnOfSkipped(ctx, f.Console.Log, rest.Skipped, o.retry, f.ResumeCommand(rest.ID, s))
	if len(rest.Hosts) == 0 {
		f.Console.Log.Info(fmt.Sprintf("run %s has nothing left to do", rest.ID))
		return exit.With(skipped, nil)
	}
	s.Access = access
	err = o.continueRun(ctx, runner.New(f, w, &o.run), w.Fleet, s, rest)

	// The skipped hosts decide the exit status, unless the others call for a worse one.
	if own := exit.StatusOf(err); o.run.DryRun || skipped == exit.OK || own != exit.OK && own != exit.Unreachable {
		return err
	}
	count := english.Plural(len(rest.Skipped), "host was", "hosts were")
	return exit.With(skipped, fmt.Errorf("run %s is not finished: %s skipped", rest.ID, count))
}

// check reports flags that the run's kind of work cannot take.
func (o *resumeOptions) check(f *factory.Factory, s *spec.Spec) error {
	switch kind := s.Work.Kind(); {
	case o.again.stdin && kind != spec.KindCommand:
		return errors.New("it had no --stdin")
	case len(o.again.env) > 0 && kind != spec.KindCommand:
		return errors.New("it had no --env")
	case len(o.again.vars) > 0 && kind != spec.KindApply:
		return errors.New("it had no --var")
	case o.again.stdin && f.Flags.RosterFile == "-":
		return errors.New("--stdin cannot be used with --roster-file -")
	case kind == spec.KindApply:
		return cmp.Or(f.RefusePartial("apply"), o.run.Check())
	case kind == spec.KindJob:
		return cmp.Or(f.RefusePartial("schedule"), o.run.Check())
	}
	return o.run.Check()
}

func (o *resumeOptions) continueRun(
	ctx context.Context, r *runner.Runner, opened *fleet.Fleet, s *spec.Spec, rest *fleet.Resumption,
) error {
	env, err := runner.ResolveEnv(o.again.env)
	if err != nil {
		return err
	}
	input := spec.Input{Env: env, Vars: o.again.vars}
	if o.again.stdin {
		if err := r.ReadStdin(ctx, &input); err != nil {
			return err
		}
	}
	prepared, err := opened.Prepare(s, input)
	if err != nil {
		return err
	}
	return r.OnHosts(ctx, rest.Hosts, runner.Run{Prepared: prepared, Resume: rest, AskSudoPassword: o.again.askSudoPassword})
}

// warnOfSkipped says why each skipped host is not resumed, and returns the exit status that those hosts call for.
// command is the one that resumes the run.
func warnOfSkipped(
	ctx context.Context, log *slog.Logger, skipped []fleet.SkippedHost, retry fleet.Retries, command string,
) (status int) {
	byReason := map[string][]string{}
	for _, h := range skipped {
		reason := whySkipped(h, retry, command)
		byReason[reason] = append(byReason[reason], h.Name)
		status = exit.Worse(status, h.Status)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		log.Log(ctx, fleet.LevelAlert, "skipping "+target.Brief(byReason[reason])+": "+reason)
	}
	return status
}

func whySkipped(h fleet.SkippedHost, retry fleet.Retries, command string) string {
	state := string(h.Status)
	if h.OutOfService {
		state += ", and still out of service, so it takes up a place in each wave"
	}
	switch {
	case h.Gone && h.OutOfService && retry == (fleet.Retries{}):
		return state + ". It is no longer running, or has another address. To free its place, run: " +
			command + " --retry-failed"
	case h.Gone:
		return state + ". It is no longer running, or has another address"
	case h.Status == sshrun.Lost:
		return state + ". The work may have been done. To repeat it anyway, run: " + command + " --retry-lost"
	}
	return state + ". Fix it, then run: " + command + " --retry-failed"
}
