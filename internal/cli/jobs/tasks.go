package jobs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/cli/console"
	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/runner"
	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/roster/fleet"
)

type tasksOptions struct{ json, extNodes, connect bool }

func newTasks(f *factory.Factory) *cobra.Command {
	var opts tasksOptions
	cmd := &cobra.Command{
		Use:   "tasks [TARGET]",
		Short: "Show the tasks that the top file and the classifier assign",
		Long: `Show the tasks that the top file and the classifier assign. An entry of the top
file may test a fact that is read from the host, such as os. Such an entry is
reported as undecided unless you add --connect.`,
		Example: `  roster tasks 'web-*'
  roster tasks --connect --json
  roster tasks --ext-nodes web-1`,
		Args: factory.Args(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runTasks(cmd.Context(), f, args, opts) },
	}
	cmd.Flags().BoolVar(&opts.json, "json", false, "print JSON")
	cmd.Flags().BoolVar(&opts.connect, "connect", false, "log in for the facts that the top file tests")
	cmd.Flags().BoolVar(&opts.extNodes, "ext-nodes", false, "answer for one NAME as Salt's ext_nodes expects")
	f.Flags.AddLogin(cmd.Flags())
	cmd.MarkFlagsMutuallyExclusive("json", "ext-nodes")
	return cmd
}

func runTasks(ctx context.Context, f *factory.Factory, args []string, opts tasksOptions) error {
	targets := args
	if opts.extNodes {
		if opts.connect {
			return errors.New("--ext-nodes does not log in, so it cannot be used with --connect")
		}
		if len(args) == 0 {
			return errors.New("--ext-nodes needs a NAME")
		}
		// Salt passes a minion's id here, which the minion chose.
		// It is quoted so that it cannot act as a glob or an expression.
		targets = []string{"L@" + target.Quote(strings.ReplaceAll(args[0], ",", " "))}
	}
	w, err := f.Open(ctx, targets, factory.OpenOptions{Unattended: opts.extNodes})
	if err != nil {
		return err
	}
	library, err := tasks.Open(w.Fleet.Config())
	if err != nil {
		return err
	}
	if opts.extNodes {
		return printExtNodes(ctx, f.Console, w, library, args[0])
	}
	if opts.connect {
		return printTasksConnected(ctx, f, w, library, opts.json)
	}
	return printTasks(ctx, f.Console, w, library, opts.json)
}

func printTasks(ctx context.Context, c *console.Console, w *factory.Workspace, library *tasks.Library, asJSON bool) error {
	hosts, err := w.SomeHosts(ctx, fleet.Query{Rules: library.Rules(nil)})
	if err != nil {
		return err
	}
	assignments, err := library.AssignAll(ctx, hosts)
	if assignments == nil {
		return err
	}
	err = errors.Join(err, tasks.Print(c.Stdout, assignments, asJSON))
	for _, message := range tasks.DescribeUndecided(assignments) {
		c.Log.Log(ctx, fleet.LevelAlert, message+"; add --connect")
	}
	return err
}

// printTasksConnected is printTasks for --connect. It leaves out the hosts whose facts could not be read.
func printTasksConnected(
	ctx context.Context, f *factory.Factory, w *factory.Workspace, library *tasks.Library, asJSON bool,
) error {
	r := runner.New(f, w, new(runner.Options))
	hosts, err := r.Select(ctx, w.Target, library.Rules(nil)...)
	if err != nil {
		return err
	}
	assignments := make([]tasks.Assignment, len(hosts))
	runErr := r.Inspect(ctx, hosts, func(ctx context.Context, s *fleet.Session) (err error) {
		assignments[s.Index], err = library.Inspect(ctx, s)
		return err
	})
	assignments = slices.DeleteFunc(assignments, func(a tasks.Assignment) bool { return a.Host == nil })
	if len(assignments) == 0 {
		return runErr
	}
	return cmp.Or(tasks.Print(f.Console.Stdout, assignments, asJSON), runErr)
}

func printExtNodes(
	ctx context.Context, c *console.Console, w *factory.Workspace, library *tasks.Library, name string,
) error {
	found, err := w.Fleet.List(ctx, fleet.Query{Target: w.Target, Rules: library.Rules(nil)})
	if err != nil {
		return err
	}
	answer, leftOut, err := library.ExtNodes(ctx, name, found.Hosts)
	if err != nil {
		return err
	}
	if len(leftOut) > 0 {
		c.Log.Warn("ext_nodes takes one environment, so the tasks in " + strings.Join(leftOut, ", ") + " are left out")
	}
	_, err = c.Stdout.Write(answer)
	return err
}
