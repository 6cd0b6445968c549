package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/report"
	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// work is what a command does on each host. Everything else about a run is shared.
type work struct {
	job func(*hostRun) sshrun.Job
	// mode is the output when no flag chooses one.
	mode report.Mode
	// quiet leaves out a summary of success.
	quiet bool
	// recorded runs are the ones that @failed and @lost refer to.
	recorded bool
	// files is how many local files the job holds open.
	files int
	// as, if set, adjusts how a host's job and health check run.
	as  func(*roster.Host, sshrun.As) sshrun.As
	env []string
}

// A hostRun is what a job may know of its place in the run.
type hostRun struct {
	index    int
	host     *roster.Host
	as       sshrun.As
	reporter *report.Reporter
}

// onFleet runs work on the hosts of a query.
func (a *app) onFleet(cmd *cobra.Command, q query, f *runFlags, w work) error {
	if err := f.check(); err != nil {
		return err
	}
	hosts, err := a.findForLogin(cmd.Context(), q)
	if err != nil {
		return err
	}
	if f.dryRun {
		return a.dryRun(cmd, hosts, f)
	}
	return a.execute(cmd, hosts, f, w)
}

func (a *app) execute(cmd *cobra.Command, hosts []*roster.Host, f *runFlags, w work) error {
	tasks, dialer, err := a.login(cmd, hosts, f)
	if err != nil {
		return err
	}
	if f.outDir != "" {
		if err := os.MkdirAll(f.outDir, 0o777); err != nil {
			return fmt.Errorf("--out-dir: %w", err)
		}
		w.files += 2
	}
	runner := f.runner(len(hosts))
	runner.Dialer, runner.Parallel = dialer, a.parallel(tasks, w.files)
	if w.recorded {
		// If this process is killed outright, every outcome is unknown, and the run before must not stand in.
		if err := a.recordRun(hosts, nil); err != nil {
			return err
		}
	}
	reporter := report.New(tasks, a.reportOptions(f, w))
	if w.recorded {
		// Registered after the dialer's, so it runs first: cutting connections must not pass for results.
		a.atExit(func() {
			if err := a.recordRun(hosts, reporter.Results()); err != nil {
				a.warnAlways(err.Error())
			}
		})
	}
	for i, h := range hosts {
		r := &hostRun{index: i, host: h, as: sudoAs(f.as, tasks[i].Target), reporter: reporter}
		if w.as != nil {
			r.as = w.as(h, r.as)
		}
		tasks[i].Job, tasks[i].Timeout = w.job(r), a.options.Timeout
		if f.health != "" {
			tasks[i].Health = &sshrun.Health{Command: sshrun.Command{Line: f.health, As: r.as, Env: w.env}, Timeout: f.healthTimeout.Duration}
		}
	}
	stop := context.AfterFunc(cmd.Context(), func() {
		if a.stdout.Err() == nil {
			reporter.Say("roster: interrupted: stopping the hosts at work; press Ctrl-C again to leave at once")
		}
	})
	runner.Run(cmd.Context(), tasks, reporter)
	stop()
	if a.stdout.Err() != nil {
		reporter.Abandon() // a closed pipe ends quietly
	} else {
		reporter.Close()
	}
	return withStatus(runStatus(reporter.Results()), nil)
}

func (a *app) reportOptions(f *runFlags, w work) report.Options {
	o := report.Options{
		Mode: f.mode(w.mode), Stdout: a.stdout, Stderr: a.stderr, OutDir: f.outDir, MaxOutput: f.maxOutput.bytes,
		Quiet: a.flags.quiet || w.quiet, ColorOut: a.stdout.Colorful(), ColorErr: a.stderr.Colorful(), Retry: w.recorded,
	}
	if !a.flags.quiet {
		o.Width = a.stderr.Width()
	}
	return o
}

// recordRun saves what @failed and @lost select. With no results, every host is lost.
func (a *app) recordRun(hosts []*roster.Host, results []sshrun.Result) error {
	last := state.LastRun{Failed: []string{}, Lost: []string{}}
	for i, h := range hosts {
		switch {
		case results == nil || results[i].Status == sshrun.Lost:
			last.Lost = append(last.Lost, h.Key())
		case results[i].Status != sshrun.OK:
			last.Failed = append(last.Failed, h.Key())
		}
	}
	if err := state.Write(a.lastRunPath(), &last); err != nil {
		return fmt.Errorf("the run cannot be recorded for @failed: %w; choose a folder with --state-dir", err)
	}
	return nil
}
