package jobs

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/table"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/runner"
	"github.com/cloudroster/roster/internal/feature/job"
)

func newJob(f *factory.Factory) *cobra.Command {
	var o runner.Options
	cmd := &cobra.Command{
		Use:   "job [NAME [TARGET]]",
		Short: "Run a job from the config, or list the jobs",
		Long: `Run a job that is saved under "jobs" in the config. A job's keys are named after
the flags of run, put, apply and patch. TARGET narrows the job's own target.
With no NAME, list the jobs.`,
		Example: `  roster job
  roster job deploy --dry-run
  roster job deploy web-1 --reason 'try the new build'`,
		Args: factory.Args(0, 2, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listJobs(cmd.Context(), f, o.Output.JSON)
			}
			return runJob(cmd.Context(), f, args, &o)
		},
	}
	flags := cmd.Flags()
	f.Flags.AddLogin(flags)
	f.Flags.AddOptions(flags, "parallel", "timeout")
	o.AddSelectionFlags(flags)
	o.Output.AddFlags(flags)
	o.AddYesFlag(flags)
	flags.BoolVar(&o.Spec.Sudo.AskPassword, "ask-sudo-pass", false, "ask for the sudo password")
	runner.AddSomeRolloutFlags(flags, &o.Spec.Rollout,
		"drain", "allow_outage", "adjust_group", "until", "lock_wait", "reason", "on_finish")
	return cmd
}

func listJobs(ctx context.Context, f *factory.Factory, asJSON bool) error {
	w, err := f.Open(ctx, nil, factory.OpenOptions{})
	if err != nil {
		return err
	}
	all, err := job.All(w.Fleet.Config())
	if err != nil {
		return err
	}
	if asJSON {
		return printJobsJSON(f.Console.Stdout, all)
	}
	rows := table.New(f.Console.Stdout, "JOB", "TARGET", "WORK")
	for _, d := range all {
		rows.Row(d.Name, cmp.Or(d.Spec.Target, "-"), d.Spec.Work.Summary())
	}
	return rows.Flush()
}

func printJobsJSON(w io.Writer, all []*job.Definition) error {
	type jsonJob struct {
		Name   string `json:"name"`
		Target string `json:"target,omitempty"`
		Work   string `json:"work"`
	}
	for _, d := range all {
		line := jsonJob{Name: d.Name, Target: d.Spec.Target, Work: d.Spec.Work.Summary()}
		if err := escape.WriteJSON(w, line); err != nil {
			return err
		}
	}
	return nil
}

func runJob(ctx context.Context, f *factory.Factory, args []string, o *runner.Options) error {
	w, err := f.Open(ctx, args[1:], factory.OpenOptions{})
	if err != nil {
		return err
	}
	d, err := job.Find(w.Fleet.Config(), args[0])
	if err != nil {
		return err
	}
	d.Spec.Rollout.Override(o.Spec.Rollout)
	o.Spec.Rollout = d.Spec.Rollout
	s := d.Spec
	if s.Work.Apply != nil {
		err = f.RefusePartial("job " + d.Name)
	}
	if err := cmp.Or(err, o.Check(), d.CheckCommand()); err != nil {
		return err
	}
	// Open the fleet again, with the job's login settings. Flags override them.
	access := f.Flags.Access.WithDefaults(s.Access)
	if w, err = f.Open(ctx, args[1:], factory.OpenOptions{Access: &access}); err != nil {
		return err
	}
	if s.Target, err = narrowTarget(d, w); err != nil {
		return err
	}
	s.Access = access.Absolute()
	s.Sudo.AskPassword = o.Spec.Sudo.AskPassword
	s.OutDir = cmp.Or(paths.Abs(o.Output.Dir), s.OutDir)
	o.Output.Dir = s.OutDir
	o.RequireAll = o.RequireAll || d.RequireAll
	o.Limit = cmp.Or(o.Limit, d.Limit)
	prepared, err := w.Fleet.Prepare(&s, d.Input)
	if err != nil {
		return err
	}
	return runner.New(f, w, o).OnTarget(ctx, runner.Run{Prepared: prepared})
}

// narrowTarget returns the hosts that both the job and the command line select.
func narrowTarget(d *job.Definition, w *factory.Workspace) (string, error) {
	switch own := d.Spec.Target; {
	case own == "" && !w.TargetGiven:
		return "", fmt.Errorf("job %s has no target of its own; give one after its name", d.Name)
	case own == "":
		return w.Target, nil
	case !w.TargetGiven:
		return own, nil
	default:
		return "(" + own + ") and (" + w.Target + ")", w.Fleet.CheckTarget(own)
	}
}
