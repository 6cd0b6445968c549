// Package runner is what the commands that work on many hosts share: their flags, their prompts and their report.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"

	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/cli/columns"
	"github.com/cloudroster/roster/internal/cli/exit"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A Runner takes a spec from the command line to its results.
type Runner struct {
	factory   *factory.Factory
	workspace *factory.Workspace
	options   *Options
	// sudoPassword is the answer to --ask-sudo-pass.
	sudoPassword string
}

// New returns a runner for an open fleet.
func New(f *factory.Factory, w *factory.Workspace, o *Options) *Runner {
	return &Runner{factory: f, workspace: w, options: o}
}

// A Run is work that is ready, and how to show it.
type Run struct {
	*fleet.Prepared
	// Resume is nil for a new run.
	Resume *fleet.Resumption
	// Owner is set if the run is another person's, and so must be confirmed.
	Owner string
	// Mode is the output if no flag chooses one.
	Mode report.Mode
	// Silent ignores Mode and the output flags, and shows only failures.
	Silent bool
	// Line is the line that was typed, if the run is part of "roster shell".
	// Such a run needs no confirmation, because the shell asks when it selects the hosts.
	Line string
	// AskSudoPassword asks for the password even if the spec does not.
	AskSudoPassword bool
	// LastCheck, if set, is called after all prompts. It may refuse to start.
	LastCheck func() error
}

// NewSpec returns the spec of the options, for the workspace's target and from the current folder.
func (r *Runner) NewSpec() *spec.Spec {
	s := r.options.Spec
	s.Target = r.workspace.Target
	s.Access = r.workspace.Access.Absolute()
	var err error
	if s.Dir, err = os.Getwd(); err != nil {
		s.Dir = "/" // the current folder has been removed, so the run cannot need anything in it
	}
	s.OutDir = paths.Abs(r.options.Output.Dir)
	if s.Work.IsCheck() {
		s.Rollout.Stages = spec.Stages{}
	}
	return &s
}

// Prepare reads and checks the local files that the spec from NewSpec needs, and returns its run.
func (r *Runner) Prepare(input spec.Input) (Run, error) {
	p, err := r.workspace.Fleet.Prepare(r.NewSpec(), input)
	return Run{Prepared: p}, err
}

// OnTarget selects the hosts of the run's target, and does the run on them.
func (r *Runner) OnTarget(ctx context.Context, run Run) error {
	hosts, err := r.Select(ctx, run.Spec.Target, run.Rules...)
	if err == nil && run.Review != nil {
		err = run.Review(roster.Present(hosts))
	}
	if err != nil {
		if !r.options.DryRun {
			r.workspace.Fleet.NotifyNotStarted(ctx, run.Spec, err)
		}
		return err
	}
	return r.OnHosts(ctx, hosts, run)
}

// Select returns the hosts to work on, as --limit and --require-all allow.
func (r *Runner) Select(ctx context.Context, selector string, rules ...roster.Rule) ([]*roster.Host, error) {
	found, err := r.workspace.Fleet.List(ctx, fleet.Query{Target: selector, Users: true, ForWork: true, Rules: rules})
	if err != nil {
		return nil, err
	}
	hosts, err := found.ForLogin()
	if err != nil {
		return nil, err
	}
	if missing := found.Missing(); r.options.RequireAll && len(missing) > 0 {
		return nil, fmt.Errorf("%w %s among those that are running, so with --require-all nothing was started",
			fleet.ErrNoMatch, target.Brief(missing))
	}
	if r.options.Limit.Given {
		hosts = firstPresent(hosts, max(r.options.Limit.Of(len(found.Hosts)), 1))
	}
	return hosts, nil
}

// firstPresent keeps the first limit hosts that are present.
// It keeps the absent ones too, so that they are reported.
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

// OnHosts does a run, reports it, and returns its exit status as an error.
func (r *Runner) OnHosts(ctx context.Context, hosts []*roster.Host, run Run) error {
	for _, warning := range columns.MissingTagWarnings(r.options.Output.Columns, hosts) {
		r.factory.Console.Log.Warn(warning)
	}
	if r.options.DryRun {
		logins, err := r.workspace.Fleet.Plan(ctx, hosts, run.Rollout(hosts, run.Resume))
		if err != nil {
			return err
		}
		if run.Spec.Work.IsRecorded() && !r.options.Output.JSON {
			report.DescribeRun(r.factory.Console.Stderr, run.Spec)
		}
		return report.DryRun(r.factory.Console.Stdout, logins, r.options.Output.JSON)
	}
	endedHooks, err := r.confirmTakeover(ctx, hosts, run)
	if err != nil {
		return err // the user has not agreed to run another person's commands, and --on-finish is one of them
	}
	if err := r.Preflight(ctx, hosts, run); err != nil {
		r.workspace.Fleet.NotifyNotStarted(ctx, run.Spec, err)
		return err
	}
	reporter := report.New(hosts, r.ReportOptions(run))
	r.factory.Process.SetExitMessage(reporter.HowToResume)
	execution := fleet.Execution{Resume: run.Resume, Output: reporter.Output, Watch: reporter.Watch()}
	execution.EndedHooks = endedHooks
	return r.follow(ctx, r.workspace.Fleet.Execute(ctx, hosts, run.Prepared, execution), reporter)
}

// Inspect does work that only reads, for a command that prints the findings itself. Only failures are reported.
func (r *Runner) Inspect(ctx context.Context, hosts []*roster.Host, read fleet.Work) error {
	prepared := &fleet.Prepared{Spec: r.NewSpec(), Work: read}
	return r.OnHosts(ctx, hosts, Run{Prepared: prepared, Silent: true})
}

// follow reports each result, and returns the run's exit status as an error.
func (r *Runner) follow(ctx context.Context, results iter.Seq2[fleet.Result, error], reporter *report.Reporter) error {
	stdout := r.factory.Console.Stdout
	// A closed stdout also cancels ctx. That is not an interrupt, so no message is printed for it.
	announced := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(announced)
		if stdout.Err() == nil {
			reporter.Interrupted(r.factory.Process.Signal())
		}
	})
	defer stop()
	status := exit.OK
	wouldChange := 0
	hasBegun := false
	var finalErr error
	for result, err := range results {
		if err != nil {
			finalErr = err
			break
		}
		hasBegun = true
		reporter.Add(result)
		status = exit.Worse(status, result.Status)
		if result.WouldChange {
			wouldChange++
		}
	}
	if finalErr != nil && !hasBegun {
		return finalErr
	}
	if !stop() {
		<-announced // so that the summary knows of the interrupt
	}
	if stdout.Err() != nil {
		reporter.Abandon()
	} else {
		reporter.Close()
	}
	if wouldChange > 0 {
		r.factory.Console.Log.Error(english.Plural(wouldChange, "host", "") + " would change")
		status = exit.Failed
	}
	return cmp.Or(finalErr, exit.With(status, nil))
}

// ReportOptions returns how to report a run.
func (r *Runner) ReportOptions(run Run) report.Options {
	c := r.factory.Console
	output := r.options.Output
	quiet := r.factory.Flags.Quiet
	if run.Silent {
		output = Output{}
		run.Mode = report.Silent
	}
	o := report.Options{
		Mode:        output.Mode(run.Mode),
		Stdout:      c.Stdout,
		Stderr:      c.Stderr,
		OutDir:      output.Dir,
		ClearOutDir: run.Resume == nil,
		MaxOutput:   int(output.maxSize),
		Quiet:       quiet || run.Silent,
		ColorOut:    c.Stdout.Colorful(),
		ColorErr:    c.Stderr.Colorful(),
		MayReboot:   run.Spec.Rollout.Reboots() && !run.Spec.Work.Release,
		Retry:       run.Spec.Work.IsRecorded(),
		Resume:      func(id string) string { return r.factory.ResumeCommand(id, run.Spec) },
		IsAbandoned: r.isAbandoned,
		Line:        run.Line,
		Columns:     output.Columns,
		AllNames:    r.factory.Flags.Verbose,
		IsPlainRun:  run.Spec.Work.Command != nil && !run.Spec.IsRollout() && !run.Spec.Work.IsDurable(),
		StaysOpen:   r.factory.Process.CatchesInterrupts(),
	}
	if run.Spec.Work.Release { // it is repeated, and not resumed
		o.Retry = false
		o.Resume = nil
	}
	if !quiet {
		o.Width = c.Stderr.Width()
		o.Log = o.Width == nil && run.LocksHosts()
	}
	if run.Resume != nil {
		o.WorkHasEnded = run.Resume.WorkHasEnded
	}
	return o
}

func (r *Runner) isAbandoned(id string) bool {
	run, err := r.workspace.Fleet.Recorded(id)
	return err == nil && run.Abandoned
}
