package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/internal/tasks"
	"github.com/cloudroster/roster/roster/fleet"
)

func newTasksCommand(o *opener) *cobra.Command {
	var asJSON, extNodes bool
	cmd := &cobra.Command{
		Use:   "tasks [TARGET]",
		Short: "Show the tasks that the top file and the classifier assign",
		Example: `  roster tasks 'web-*'
  roster tasks --json
  roster tasks --ext-nodes web-1`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			targets := args
			if extNodes {
				if len(args) == 0 {
					return errors.New("--ext-nodes needs a NAME")
				}
				// Salt passes a minion's id here, which the minion chose. It is quoted so that it cannot act as a glob or an expression.
				o.Unattended, targets = true, []string{"L@" + target.Quote(strings.ReplaceAll(args[0], ",", " "))}
			}
			w, err := o.open(cmd, targets)
			if err != nil {
				return err
			}
			library, err := tasks.Open(w.config)
			if err != nil {
				return err
			}
			if extNodes {
				return runExtNodes(cmd.Context(), o.Console, w, library, args[0])
			}
			return runTasks(cmd.Context(), o.Stdout, w, library, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&extNodes, "ext-nodes", false, "answer for one NAME as Salt's ext_nodes expects")
	cmd.MarkFlagsMutuallyExclusive("json", "ext-nodes")
	return cmd
}

func runTasks(ctx context.Context, out io.Writer, w *workspace, library *tasks.Library, asJSON bool) error {
	hosts, err := w.someHosts(ctx, fleet.Query{})
	if err != nil {
		return err
	}
	assignments, err := library.Assignments(ctx, hosts)
	if assignments == nil {
		return err
	}
	byHost, table := map[string]map[string][]string{}, console.NewTable(out, "NAME", "ENV", "TASKS")
	for _, a := range assignments {
		byHost[a.Host.Name] = a.Tasks
		if len(a.Envs) == 0 {
			table.Row(a.Host.Name, "-", "-")
		}
		for _, env := range a.Envs {
			table.Row(a.Host.Name, env, strings.Join(a.Tasks[env], ", "))
		}
	}
	if asJSON {
		return errors.Join(err, console.PrintJSON(out, byHost))
	}
	return errors.Join(err, table.Flush())
}

func runExtNodes(ctx context.Context, c *console.Console, w *workspace, library *tasks.Library, name string) error {
	found, err := w.fleet.List(ctx, fleet.Query{Target: w.target})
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
