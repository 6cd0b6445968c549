package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/internal/feature/schedule"
	"github.com/cloudroster/roster/roster/fleet"
)

func newScheduleRunCommand(o scheduleOpener) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [JOB]",
		Short: "Run what is due, or one job now",
		Long: `Run the jobs that are due. Call it from cron each minute: with nothing due it
makes no cloud call, and it prints only failures. With JOB, run that job now.`,
		Example: `  roster schedule run
  roster schedule run backup`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			only := strings.Join(args, "")
			switch {
			case len(o.flags.providers) > 0:
				return errors.New("schedule run does not take --provider: the other hosts would miss their turn")
			case len(args) > 0 && only == "":
				return errors.New("the job's name is empty")
			}
			release := func() {}
			if only == "" { // as from cron
				o.Unattended, release = true, o.HoldWarnings()
			}
			s, w, err := o.scheduler(cmd, nil)
			if err == nil {
				silent := o.Unattended && !o.flags.verbose || o.flags.quiet
				err = runTick(cmd.Context(), o.Console, s, schedule.Tick{
					Only: only, BeforeLogin: o.beforeLogin,
					Request: func(j *schedule.Job) json.RawMessage { return jobRequest(j, cmd.Flags(), w.config.Dir) },
				}, silent, func(run string) string { return o.resumeCommand(cmd.Flags(), run) })
			}
			if err != nil {
				release()
			}
			return err
		},
	}
	o.flags.registerLogin(cmd.Flags())
	options.AddFlags(cmd.Flags(), "parallel")
	cmd.Flags().Lookup("parallel").Usage = "`N` jobs at once"
	return cmd
}

// runTick runs the due jobs and prints those that fail, for cron to mail. Unless silent is set, it prints the others too.
func runTick(ctx context.Context, c *console.Console, s *schedule.Scheduler, tick schedule.Tick, silent bool, resumeCommand func(run string) string) error {
	status := exitOK
	tick.Report = func(j *schedule.Job, result fleet.Result) {
		status = worseStatus(status, result.Status)
		if result.Err != nil {
			printJob(c.Stderr, j, result)
		} else if !silent {
			printJob(c.Stdout, j, result)
		}
	}
	tick.Unfinished = func(job, run string, killed bool) {
		what := "is not finished on every host"
		if killed {
			what, status = "was cut short when roster was killed, and may have left hosts drained", exitFailed
		}
		fmt.Fprintf(c.Stderr, "job %s %s. To go on: %s\nAdd --retry-failed or --retry-lost to start again on such hosts.\n", escape.Line(job), what, resumeCommand(run))
	}
	busy, err := s.Run(ctx, tick)
	if busy > 0 && tick.Only != "" && err == nil {
		status = exitFailed // it was asked for, and did not run
	}
	return withStatus(status, errors.Join(err, s.Broken()))
}

func printJob(out io.Writer, j *schedule.Job, r fleet.Result) {
	message := fmt.Sprintf("%s: job %s: %s", r.Host.Name, j.Name, r.Status)
	if r.Stage != "" {
		message += " (" + r.Stage + ")"
	}
	if r.Err != nil {
		message += ": " + r.Err.Error()
	}
	lines := []string{escape.Line(message)}
	for _, note := range r.Notes {
		lines = append(lines, "note: "+escape.Line(note))
	}
	for _, stream := range [][]byte{r.Stdout, r.Stderr} {
		lines = append(lines, escape.Lines(string(stream), false)...)
	}
	fmt.Fprintln(out, strings.Join(lines, "\n  "))
}
