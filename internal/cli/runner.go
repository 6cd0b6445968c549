package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/internal/report"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A job is what one command does on each host. Everything else about a run is the runner's.
type job struct {
	work fleet.Work
	// rollout holds what no flag sets.
	rollout fleet.Rollout
	// env is for the health check, which sees the variables that the work does.
	env []string
	// mode is the output when no flag chooses one.
	mode report.Mode
	// quiet leaves out a summary of success.
	quiet bool
}

// A runner is the part that run, ping, put, get and apply share: their flags, waves and output.
type runner struct {
	*opener
	runFlags
	// reporter is set while a run is in progress.
	reporter *report.Reporter
}

func newRunner(o *opener, cmd *cobra.Command) *runner {
	r := &runner{opener: o}
	o.flags.registerLogin(cmd.Flags())
	r.register(cmd.Flags())
	return r
}

// onTarget does a job on the hosts of the workspace's target.
func (r *runner) onTarget(ctx context.Context, w *workspace, j job) error {
	if err := r.check(); err != nil {
		return err
	}
	hosts, err := w.fleet.Select(ctx, w.target)
	if err != nil {
		return err
	}
	if !r.dryRun {
		return r.onHosts(ctx, w, hosts, j)
	}
	logins, err := w.fleet.Plan(ctx, hosts, r.rollout(j, len(hosts)))
	if err != nil {
		return err
	}
	return report.DryRun(r.Stdout, logins, r.json)
}

func (r *runner) onHosts(ctx context.Context, w *workspace, hosts []*roster.Host, j job) (err error) {
	rollout := r.rollout(j, len(hosts))
	rollout.Timeout = cmp.Or(w.options.Timeout, rollout.Timeout)
	if err := r.refuseDemoSudo(rollout.As.Sudo || r.askSudoPass); err != nil {
		return err
	}
	if err := r.beforeLogin(ctx, hosts); err != nil {
		return err
	}
	if r.askSudoPass {
		rollout.As.SudoPassword, err = r.Ask(ctx, "--ask-sudo-pass", "sudo password")
		if err != nil {
			return err
		}
	}
	if r.outDir != "" {
		if err := os.MkdirAll(r.outDir, 0o777); err != nil {
			return fmt.Errorf("--out-dir: %w", err)
		}
		rollout.OpenFiles += 2
	}
	r.reporter = report.New(hosts, r.reportOptions(j))
	rollout.Output = r.reporter.Output
	return follow(ctx, w.fleet.Run(ctx, hosts, j.work, rollout), r.reporter, r.Stdout)
}

// follow reports each result, and returns the run's exit status as an error.
func follow(ctx context.Context, results iter.Seq2[fleet.Result, error], reporter *report.Reporter, stdout *console.Stream) error {
	// A closed stdout also cancels ctx. That is no Ctrl-C, so it gets no message.
	stop := context.AfterFunc(ctx, func() {
		if stdout.Err() == nil {
			reporter.Say("roster: interrupted: stopping the hosts at work; press Ctrl-C again to leave at once")
		}
	})
	defer stop()
	status := exitOK
	for result, err := range results {
		if err != nil {
			return err
		}
		reporter.Add(result)
		status = worseStatus(status, result.Status)
	}
	stop()
	if stdout.Err() != nil {
		reporter.Abandon()
	} else {
		reporter.Close()
	}
	return withStatus(status, nil)
}

func (r *runner) reportOptions(j job) report.Options {
	o := report.Options{
		Mode: r.mode(j.mode), Stdout: r.Stdout, Stderr: r.Stderr, OutDir: r.outDir, MaxOutput: int(r.maxOutput),
		Quiet: r.flags.quiet || j.quiet, ColorOut: r.Stdout.Colorful(), ColorErr: r.Stderr.Colorful(), Retry: j.rollout.Record,
	}
	if !r.flags.quiet {
		o.Width = r.Stderr.Width()
	}
	return o
}
