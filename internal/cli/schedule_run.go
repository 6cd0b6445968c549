package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/capped"
	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/options"
	"github.com/cloudroster/roster/internal/schedule"
	"github.com/cloudroster/roster/internal/tasks"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// keptOutput bounds each stream of a job's last output.
const keptOutput = 64 << 10

func (a *app) scheduleRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [JOB]",
		Short: "Run what is due, or one job now",
		Long: `Run the jobs that are due. Call it from cron each minute: with nothing due it
makes no cloud call, and it prints only failures. With JOB, run that job now.`,
		Example: `  roster schedule run
  roster schedule run backup`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(a.flags.providers) > 0 {
				return errors.New("schedule run does not take --provider: the other hosts would miss their turn")
			}
			only := strings.Join(args, "")
			if len(args) > 0 && only == "" {
				return errors.New("the job's name is empty")
			}
			release := func() {}
			if a.console.Unattended = only == ""; a.console.Unattended {
				release = a.console.HoldWarnings()
			}
			err := a.scheduleRun(cmd, only, &f)
			if err != nil {
				release()
			}
			return err
		},
	}
	f.registerLogin(cmd.Flags())
	options.AddFlags(cmd.Flags(), "parallel")
	return cmd
}

func (a *app) scheduleRun(cmd *cobra.Command, only string, f *runFlags) error {
	ctx := cmd.Context()
	q, s, err := a.beginSchedule(cmd, nil)
	if err != nil {
		return err
	}
	defer s.Close()
	broken := brokenFiles(s)
	if only != "" && !s.Has(only) {
		return errors.Join(fmt.Errorf("there is no job %q", only), broken)
	}
	if due, err := s.AnyDue(ctx); err != nil || !due && only == "" {
		return errors.Join(err, broken)
	}
	q.Users, q.Whole, q.Keep = true, true, func(h *roster.Host) bool { return len(s.JobsOf(h)) > 0 }
	result, err := a.find(ctx, q)
	if err != nil {
		return errors.Join(err, broken)
	}
	// Starts that were recorded before an error are owed their run.
	starts, busy, claimErr := s.Claim(ctx, result.Hosts, only)
	status := exitOK
	if len(starts) > 0 {
		status = a.runJobs(cmd, s, starts, f)
	}
	for _, b := range busy {
		a.warn(fmt.Sprintf("%s is still running on %s, so it is not started again", b.Job.Name, b.Host.Name))
	}
	switch {
	case only == "" || claimErr != nil:
	case len(starts)+len(busy) == 0:
		return withStatus(exitNoHosts, errors.Join(fmt.Errorf("no running host has the job %q", only), broken))
	case len(busy) > 0:
		status = exitFailed // it was asked for, and did not run
	}
	return withStatus(status, errors.Join(claimErr, broken))
}

func (a *app) runJobs(cmd *cobra.Command, s *schedule.Scheduler, starts []schedule.Start, f *runFlags) int {
	hosts := make([]*roster.Host, len(starts))
	for i, start := range starts {
		hosts[i] = start.Host
	}
	log := &jobLog{app: a, scheduler: s, starts: starts, outputs: make([]jobOutput, len(starts)), results: make([]sshrun.Result, len(starts))}
	f.eachAlone = true
	work, dialer, err := a.login(cmd, hosts, f)
	if err != nil {
		for i := range starts {
			log.Finished(i, sshrun.ResultOf(err))
		}
		return exitUsage
	}
	library := sync.OnceValues(func() (*tasks.Library, error) { return tasks.Open(a.config) })
	for i, start := range starts {
		j, as := start.Job, sudoAs(sshrun.As{Sudo: start.Job.Sudo}, work[i].Target)
		if j.Sudo {
			as = tasks.HostAs(start.Host, as) // a job has no flags, so the host's sudo_user and tty hold
		}
		work[i].Timeout = j.TimeLimit()
		work[i].Job = func(ctx context.Context, conn *sshrun.Conn, out sshrun.Output) error {
			if !j.Apply {
				return s.RunCommand(ctx, conn, start, as, out)
			}
			l, err := library()
			if err == nil {
				_, err = l.Apply(ctx, conn, out, start.Host, tasks.ApplyOptions{Tasks: j.Tasks, As: as, StateDir: s.StateDir, Inventory: s.Inventory})
			}
			return err
		}
	}
	(&sshrun.Runner{Dialer: dialer, Parallel: a.parallel(work, 3)}).Run(cmd.Context(), work, log)
	return runStatus(log.results)
}

// A jobLog records each result, and prints it if cron should mail it or somebody is watching.
type jobLog struct {
	app       *app
	scheduler *schedule.Scheduler
	starts    []schedule.Start
	outputs   []jobOutput
	results   []sshrun.Result
}

type jobOutput struct{ stdout, stderr capped.Buffer }

func (l *jobLog) Started(i int) (sshrun.Output, error) {
	out := &l.outputs[i]
	out.stdout.Limit, out.stderr.Limit = keptOutput, keptOutput
	return sshrun.Output{Stdout: &out.stdout, Stderr: &out.stderr}, nil
}

func (l *jobLog) Finished(i int, r sshrun.Result) {
	start, out := l.starts[i], l.outputs[i]
	err := l.scheduler.Finish(start, r, out.stdout.Bytes, out.stderr.Bytes, out.stdout.Truncated || out.stderr.Truncated)
	if err != nil {
		r.Status, r.Err = sshrun.Failed, errors.Join(r.Err, fmt.Errorf("its result cannot be recorded: %w", err))
	}
	l.results[i], l.outputs[i] = r, jobOutput{}
	if r.Err == nil && (l.app.console.Unattended && !l.app.flags.verbose || l.app.flags.quiet) {
		return
	}
	to, message := l.app.stdout, fmt.Sprintf("%s: job %s: %s", start.Host.Name, start.Job.Name, r.Status)
	if r.Err != nil {
		to, message = l.app.stderr, message+": "+r.Err.Error()
	}
	lines := []string{escape.Line(message)}
	for _, note := range r.Notes {
		lines = append(lines, "note: "+escape.Line(note))
	}
	for _, stream := range [][]byte{out.stdout.Bytes, out.stderr.Bytes} {
		for line := range strings.Lines(escape.Block(string(stream))) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	fmt.Fprintln(to, strings.Join(lines, "\n  "))
}
