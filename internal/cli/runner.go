package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A job is what one command does on each host. Everything else about a run is the runner's.
type job struct {
	work fleet.Work
	// bind, if set, is called after all prompts, just before the run starts. It may change the
	// rollout, and returns the work to do and a function to call when the run has ended.
	bind func(context.Context, []*roster.Host, *fleet.Rollout) (fleet.Work, func(), error)
	// rules are the targets in files that the work applies to the hosts.
	rules []roster.Rule
	// review, if set, is shown the hosts of a new run before anything is asked or started. It may refuse them.
	review func(context.Context, []*roster.Host) error
	// lastCheck, if set, is called after all prompts. It may refuse to start.
	lastCheck func() error
	// rollout holds what no flag sets.
	rollout fleet.Rollout
	// env is for the health check, which sees the variables that the work does.
	env []string
	// mode is the output when no flag chooses one.
	mode report.Mode
	// quiet leaves out a summary of success.
	quiet bool
	// what, if set, describes the work, and gives the run a journal.
	what string
	// script is kept in the journal.
	script []byte
	// secrets are kept out of it, as the values of env are.
	secrets []string
	// changes is set if the work changes hosts, so that confirm_over applies.
	changes bool
	// line is the one that was typed, in a shell. Amend, if set, changes the command that the journal keeps.
	line  string
	amend func(*request)
}

// A runner is the part that run, ping, put, get and apply share: their flags, waves and output.
type runner struct {
	*opener
	runFlags
	cmd *cobra.Command
	// reporter is set while a run is in progress.
	reporter *report.Reporter
}

func newRunner(o *opener, cmd *cobra.Command) *runner {
	r := &runner{opener: o, cmd: cmd}
	o.flags.registerLogin(cmd.Flags())
	r.register(cmd.Flags())
	return r
}

// newChangingRunner is newRunner for a command that changes hosts.
func newChangingRunner(o *opener, cmd *cobra.Command) *runner {
	r := newRunner(o, cmd)
	r.waves.RegisterChanges(cmd.Flags())
	registerYes(cmd.Flags(), &r.yes)
	return r
}

// onTarget does a job on the hosts of the workspace's target or, under resume, on those that are left of a run.
func (r *runner) onTarget(ctx context.Context, w *workspace, j job) error {
	if err := r.check(); err != nil {
		return err
	}
	if r.resuming != nil {
		return r.onRest(ctx, w, j)
	}
	hosts, err := r.selectHosts(ctx, w, j.rules...)
	if err != nil {
		return err
	}
	if j.review != nil {
		if err := j.review(ctx, roster.Present(hosts)); err != nil {
			return err
		}
	}
	return r.onHosts(ctx, w, hosts, j)
}

func (r *runner) selectHosts(ctx context.Context, w *workspace, rules ...roster.Rule) ([]*roster.Host, error) {
	found, err := w.fleet.List(ctx, fleet.Query{Target: w.target, Users: true, ForWork: true, Rules: rules})
	if err != nil {
		return nil, err
	}
	hosts, err := found.ForLogin()
	if err != nil {
		return nil, err
	}
	if missing := found.Missing(); r.requireAll && len(missing) > 0 {
		return nil, fmt.Errorf("%w %s among those that are running, so with --require-all nothing was started", fleet.ErrNoMatch, target.Brief(missing))
	}
	if r.limit.Given {
		hosts = firstPresent(hosts, max(r.limit.Of(len(found.Hosts)), 1))
	}
	return hosts, nil
}

// firstPresent keeps the first so many of the hosts that are present. It keeps the absent ones too, so that they are reported.
func firstPresent(hosts []*roster.Host, limit int) (kept []*roster.Host) {
	for _, h := range hosts {
		if !h.Absent {
			limit--
		}
		if h.Absent || limit >= 0 {
			kept = append(kept, h)
		}
	}
	return kept
}

func (r *runner) onHosts(ctx context.Context, w *workspace, hosts []*roster.Host, j job) error {
	rollout := r.rollout(j, r.resuming.hostCount(len(roster.Present(hosts))))
	if r.dryRun {
		logins, err := w.fleet.Plan(ctx, hosts, rollout)
		if err != nil {
			return err
		}
		return report.DryRun(r.Stdout, logins, r.json)
	}
	if err := r.prepare(ctx, w, hosts, j, &rollout); err != nil {
		return err
	}
	r.reporter = report.New(hosts, r.reportOptions(j))
	rollout.Output, rollout.Watch = r.reporter.Output, r.reporter.Watch()
	if j.bind != nil {
		work, done, err := j.bind(ctx, hosts, &rollout)
		if err != nil {
			return err
		}
		defer done()
		j.work = work
	}
	r.lastWords.Store(new(r.reporter.HowToResume))
	return follow(ctx, w.fleet.Run(ctx, hosts, j.work, rollout), r.reporter, r.Stdout)
}

// inspect does work that only reads, for a command that prints the findings itself. Only failures are reported.
func (r *runner) inspect(ctx context.Context, w *workspace, hosts []*roster.Host, read fleet.Work) error {
	return r.onHosts(ctx, w, hosts, job{work: read, mode: report.Silent, quiet: true})
}

// prepare asks the user all that a run needs, and completes its rollout.
func (r *runner) prepare(ctx context.Context, w *workspace, hosts []*roster.Host, j job, rollout *fleet.Rollout) (err error) {
	rollout.Timeout, rollout.HookDir = cmp.Or(w.options.Timeout, rollout.Timeout), r.resuming.dir()
	if err := r.refuseDemoSudo(rollout.As.Sudo || r.askSudoPass); err != nil {
		return err
	}
	if j.changes {
		if err := r.confirm(ctx, w, hosts, j.what); err != nil {
			return err
		}
	}
	if err := r.beforeLogin(ctx, hosts); err != nil {
		return err
	}
	if r.askSudoPass {
		if err := r.askOnce(ctx, &r.sudoPassword, "--ask-sudo-pass", "sudo password"); err != nil {
			return err
		}
		rollout.As.SudoPassword = string(r.sudoPassword)
	}
	if j.lastCheck != nil {
		if err := j.lastCheck(); err != nil {
			return err
		}
	}
	if r.outDir != "" {
		if err := report.PrepareOutDir(r.outDir, r.resuming != nil); err != nil {
			return fmt.Errorf("--out-dir: %w", err)
		}
		rollout.OpenFiles += 2
	}
	if j.what != "" {
		rollout.Record, err = r.record(w, j)
	}
	return err
}

// confirm asks if there are more hosts than confirm_over allows.
func (r *runner) confirm(ctx context.Context, w *workspace, hosts []*roster.Host, what string) error {
	hosts = roster.Present(hosts)
	if over := w.options.ConfirmOver; r.yes || over == nil || len(hosts) <= *over {
		return nil
	}
	count := english.Plural(len(hosts), "host", "")
	yes, err := r.Confirm(ctx, fmt.Sprintf("On %s (%s): %.200s. Go on?", count, target.Brief(roster.Names(hosts)), what))
	switch {
	case errors.Is(err, console.ErrNoTerminal):
		return fmt.Errorf("this would touch %s, which is more than confirm_over, and %w; add --yes", count, err)
	case err == nil && !yes:
		return errors.New("nothing was started")
	}
	return err
}

// follow reports each result, and returns the run's exit status as an error.
func follow(ctx context.Context, results iter.Seq2[fleet.Result, error], reporter *report.Reporter, stdout *console.Stream) error {
	// A closed stdout also cancels ctx. That is no Ctrl-C, so it gets no message.
	stop := context.AfterFunc(ctx, func() {
		if stdout.Err() == nil {
			reporter.Interrupted()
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
		Quiet: r.flags.quiet || j.quiet, ColorOut: r.Stdout.Colorful(), ColorErr: r.Stderr.Colorful(), Retry: j.what != "",
		Resume: func(id string) string { return r.resumeCommand(r.cmd.Flags(), id) }, Line: j.line, StaysOpen: r.catcher.Load() != nil,
	}
	if !r.flags.quiet {
		o.Width = r.Stderr.Width()
	}
	return o
}
