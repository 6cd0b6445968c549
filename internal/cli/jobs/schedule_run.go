package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/cli/exit"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/feature/schedule"
	"github.com/cloudroster/roster/roster/fleet"
)

func newScheduleRun(f *factory.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [JOB]",
		Short: "Run what is due, or one job now",
		Long: `Run the jobs that are due. Call it from cron each minute: with nothing due it
makes no cloud call, and it prints only failures. With JOB, run that job now.`,
		Example: `  roster schedule run
  roster schedule run backup`,
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runScheduleRun(cmd.Context(), f, args) },
	}
	f.Flags.AddLogin(cmd.Flags())
	f.Flags.AddOptions(cmd.Flags(), "parallel")
	cmd.Flags().Lookup("parallel").Usage = "`N` jobs at once (default 100)"
	return cmd
}

func runScheduleRun(ctx context.Context, f *factory.Factory, args []string) (err error) {
	only := cmp.Or(args...) // the job's name, if one is given
	switch {
	case len(f.Flags.Access.Providers) > 0:
		return errors.New("schedule run does not take --provider: the other hosts would miss this run")
	case len(args) > 0 && only == "":
		return errors.New("the job's name is empty")
	}
	fromCron := only == ""
	if fromCron {
		printWarnings := f.Console.HoldWarnings()
		defer func() {
			if err != nil {
				printWarnings()
			}
		}()
	}
	s, w, err := openScheduler(ctx, f, "run", nil, factory.OpenOptions{Unattended: fromCron})
	if err != nil {
		return err
	}
	tick := schedule.Tick{Only: only, BeforeLogin: w.BeforeLogin, Access: w.Access.Absolute(), SaveOutput: report.SaveOutput}
	silent := f.Flags.Quiet || (fromCron && !f.Flags.Verbose)
	resumeCommand := func(run string) string { return f.ResumeCommand(run, &spec.Spec{Access: w.Access}) }
	return runTick(ctx, f.Console, s, tick, silent, resumeCommand)
}

// runTick runs the due jobs and prints those that fail, for cron to mail.
// Unless silent is set, it prints the jobs that succeed too.
func runTick(
	ctx context.Context, c *console.Console, s *schedule.Scheduler, tick schedule.Tick,
	silent bool, resumeCommand func(run string) string,
) error {
	status := exit.OK
	tick.Report = func(j *schedule.Job, result fleet.Result) {
		status = exit.Worse(status, result.Status)
		if result.Err != nil {
			printJobResult(c.Stderr, j, result)
		} else if !silent {
			printJobResult(c.Stdout, j, result)
		}
	}
	tick.Unfinished = func(job, run string, killed bool) {
		what := "is not finished on every host"
		if killed {
			what = "was interrupted when roster was killed, and may have left hosts drained"
			status = exit.Failed
		}
		fmt.Fprintf(c.Stderr, "job %s %s. To continue: %s\n",
			escape.Line(job), what, resumeCommand(run))
	}
	busy, err := s.Run(ctx, tick)
	if busy > 0 && tick.Only != "" && err == nil {
		status = exit.Failed // the named job did not start, because an earlier run of it is still in progress
	}
	return exit.With(status, errors.Join(err, s.Broken()))
}

func printJobResult(out io.Writer, j *schedule.Job, r fleet.Result) {
	message := fmt.Sprintf("%s: job %s: %s", r.Host.Name, j.Name, r.Status)
	if r.Stage != "" {
		message += " (" + r.Stage + ")"
	}
	if r.Err != nil {
		message += ": " + string(r.Hide([]byte(r.Err.Error()), false)) // it may quote a health check's output
	}
	lines := []string{escape.Line(message)}
	for _, note := range r.Notes {
		lines = append(lines, "note: "+escape.Line(string(r.Hide([]byte(note), false))))
	}
	for _, stream := range [][]byte{r.Stdout, r.Stderr} {
		lines = append(lines, escape.Lines(string(stream), false)...)
	}
	fmt.Fprintln(out, strings.Join(lines, "\n  "))
}
