package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/cli/exit"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/runner"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

type releaseOptions struct {
	run   runner.Options
	force bool
	input inputFlags
}

func newRelease(f *factory.Factory) *cobra.Command {
	var o releaseOptions
	cmd := &cobra.Command{
		Use:   "release TARGET",
		Short: "Put hosts that a rollout left out of service back",
		Long: `Put hosts back in service. For each host, roster waits for any work or hook that
is still running, and then runs the health check and the after hook of the run
that left it out of service. If that run had --drain, roster then undoes what it
changed in the cloud. "roster status" lists those hosts.

If that run's check or hook was wrong, give another with --health or --after.`,
		Example: `  roster release web-2
  roster release @drained
  roster release web-2 --force`,
		Args: factory.Args(1, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runRelease(cmd.Context(), f, args, &o) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.force, "force", false, "only end the record: run nothing, and change no load balancer")
	flags.BoolVar(&o.input.askSudoPassword, "ask-sudo-pass", false, "ask for the sudo password")
	flags.StringArrayVar(&o.input.env, "env", nil, "set `KEY[=VALUE]` again, for each key that the health check had")
	runner.AddSomeRolloutFlags(flags, &o.run.Spec.Rollout, "lock_wait", "health", "health_timeout", "after", "reason")
	f.Flags.AddLogin(flags)
	o.run.Output.AddFlags(flags)
	o.run.AddYesFlag(flags)
	return cmd
}

func runRelease(ctx context.Context, f *factory.Factory, args []string, o *releaseOptions) error {
	if err := o.run.Output.Check(); err != nil {
		return err
	}
	w, err := f.Open(ctx, args, factory.OpenOptions{})
	if err != nil {
		return err
	}
	outages, err := w.Fleet.Outages(ctx, w.Target)
	if err != nil {
		return err
	}
	if len(outages) == 0 {
		f.Console.Log.Info("none of those hosts is out of service")
	}
	// One run's hosts that cannot be released do not hold up another's.
	status := exit.OK
	for _, outage := range outages {
		if o.force {
			err = forget(ctx, f, w, outage)
		} else {
			err = o.release(ctx, f, w, outage)
		}
		if err != nil && ctx.Err() == nil {
			exit.Print(f.Console, err)
		}
		status = cmp.Or(status, exit.StatusOf(err))
	}
	return exit.With(status, nil)
}

func forget(ctx context.Context, f *factory.Factory, w *factory.Workspace, outage fleet.Outage) error {
	if err := w.Fleet.Claims().Forget(outage.Identities(), ""); err != nil {
		return err
	}
	names := slices.Concat(roster.Names(outage.Hosts), absentNames(outage))
	f.Console.Log.Info(target.Brief(names) + " no longer counts as out of service; no check or hook was run")
	for _, name := range slices.Sorted(maps.Keys(outage.Undo)) {
		f.Console.Log.Log(ctx, fleet.LevelAlert, fmt.Sprintf("roster has not undone --drain for %s; unless you have, %s",
			name, strings.Join(outage.Undo[name], ", and ")))
	}
	return nil
}

func absentNames(outage fleet.Outage) (names []string) {
	for _, h := range outage.Absent {
		names = append(names, h.Name)
	}
	return names
}

func (o *releaseOptions) release(ctx context.Context, f *factory.Factory, w *factory.Workspace, outage fleet.Outage) error {
	var absentErr error
	if len(outage.Absent) > 0 {
		absentErr = exit.With(exit.Unreachable,
			fmt.Errorf("%s is stopped or is not in this fleet, so it cannot be checked; "+
				"start it, or add --force, which ends its record and undoes nothing", target.Brief(absentNames(outage))))
	}
	if len(outage.Hosts) == 0 {
		return absentErr
	}
	s, err := outage.ReleaseSpec()
	if err != nil {
		return err
	}
	if w.Fleet.Claims().IsOwn(&outage.Run) { // another fleet's hooks are not in this config's folder
		if err := w.Fleet.Localize(s); err != nil {
			return fmt.Errorf("run %s: %w, or put the hosts back by hand and add --force", outage.Run.ID, err)
		}
	}
	s.Rollout.Override(o.run.Spec.Rollout)
	input, err := o.healthInput(w, s, outage.Hosts)
	if err != nil {
		return fmt.Errorf("run %s %w", outage.Run.ID, err)
	}
	hosts := make([]*roster.Host, len(outage.Hosts))
	for i, h := range outage.Hosts {
		hosts[i] = f.Flags.Access.WithDefaults(s.Access).On(h)
	}
	prepared, err := w.Fleet.Prepare(s, input)
	if err != nil {
		return err
	}
	run := runner.Run{Prepared: prepared, AskSudoPassword: o.input.askSudoPassword}
	run.Owner = w.Fleet.Store().Colleague(outage.Run.Summary)
	return errors.Join(runner.New(f, w, &o.run).OnHosts(ctx, hosts, run), absentErr)
}

// healthInput returns the variables that the run gave its health check.
func (o *releaseOptions) healthInput(w *factory.Workspace, s *spec.Spec, hosts []*roster.Host) (input spec.Input,
	err error) {
	if s.Rollout.Health == "" {
		return input, nil
	}
	given := o.input
	given.takeFromJob(w, s, hosts)
	if err := checkKeys("env", s.Work.CommandOrZero().Env, given.env); err != nil {
		return input, err
	}
	input.Env, err = runner.ResolveEnv(given.env)
	return input, err
}
