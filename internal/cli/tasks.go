package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/internal/tasks"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
)

func (a *app) tasksCommand() *cobra.Command {
	var asJSON, extNodes bool
	cmd := &cobra.Command{
		Use:   "tasks [TARGET]",
		Short: "Show the tasks that the top file and the classifier assign",
		Example: `  roster tasks 'web-*'
  roster tasks --json
  roster tasks --ext-nodes web-1`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			if extNodes {
				return a.extNodes(cmd, args)
			}
			return a.tasks(cmd, args, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&extNodes, "ext-nodes", false, "answer for one NAME as Salt's ext_nodes expects")
	cmd.MarkFlagsMutuallyExclusive("json", "ext-nodes")
	return cmd
}

// assignments returns each host's tasks. A host whose classifier failed has nil, and is named in the error.
func (a *app) assignments(ctx context.Context, hosts []*roster.Host) ([][]tasks.Ref, error) {
	library, err := tasks.Open(a.config)
	if err != nil {
		return nil, err
	}
	assigned, errs := make([][]tasks.Ref, len(hosts)), make([]error, len(hosts))
	var group errgroup.Group
	group.SetLimit(16)
	for i, h := range hosts {
		group.Go(func() error {
			if refs, err := library.Assigned(ctx, h); err != nil {
				errs[i] = errors.New(escape.Line(h.Name + ": " + err.Error()))
			} else {
				assigned[i] = append([]tasks.Ref{}, refs...)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := errors.Join(errs...); err != nil {
		return assigned, withStatus(exitFailed, err)
	}
	return assigned, nil
}

// byEnv returns task names by environment, and the environments in order.
func byEnv(refs []tasks.Ref) (names map[string][]string, order []string) {
	names = map[string][]string{}
	for _, ref := range refs {
		if names[ref.Env] == nil {
			order = append(order, ref.Env)
		}
		names[ref.Env] = append(names[ref.Env], ref.Name)
	}
	return names, order
}

func (a *app) tasks(cmd *cobra.Command, args []string, asJSON bool) error {
	q, err := a.begin(cmd, args)
	if err != nil {
		return err
	}
	sel, err := a.findSome(cmd.Context(), q)
	if err != nil {
		return err
	}
	assigned, err := a.assignments(cmd.Context(), sel.Hosts)
	if assigned == nil {
		return err
	}
	all, t := map[string]map[string][]string{}, console.NewTable(a.stdout, "NAME", "ENV", "TASKS")
	for i, h := range sel.Hosts {
		if assigned[i] == nil {
			continue
		}
		names, order := byEnv(assigned[i])
		if all[h.Name] = names; len(order) == 0 {
			t.Row(h.Name, "-", "-")
		}
		for _, env := range order {
			t.Row(h.Name, env, strings.Join(names[env], ", "))
		}
	}
	if asJSON {
		return errors.Join(err, console.PrintJSON(a.stdout, all))
	}
	return errors.Join(err, t.Flush())
}

func (a *app) extNodes(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("--ext-nodes needs a NAME")
	}
	a.console.Unattended = true
	// A minion chooses its own id, so it is a name and never a target.
	q, err := a.begin(cmd, []string{"L@" + target.Quote(strings.ReplaceAll(args[0], ",", " "))})
	if err != nil {
		return err
	}
	result, err := a.find(cmd.Context(), q)
	if err != nil {
		return err
	}
	assigned, err := a.assignments(cmd.Context(), result.Hosts)
	if err != nil {
		return err
	}
	answer := map[string]any{"classes": []string{}}
	for _, refs := range assigned {
		if !slices.EqualFunc(refs, assigned[0], func(a, b tasks.Ref) bool { return a.String() == b.String() }) {
			return fmt.Errorf("%s names hosts with different tasks: %s", args[0], briefly(namesOf(result.Hosts)))
		}
		if names, order := byEnv(refs); len(order) > 0 {
			answer["environment"], answer["classes"] = order[0], names[order[0]]
			if len(order) > 1 {
				a.warn("ext_nodes takes one environment, so the tasks in " + strings.Join(order[1:], ", ") + " are left out")
			}
		}
	}
	out, err := yamlfile.Marshal(answer)
	if err == nil {
		_, err = a.stdout.Write(out)
	}
	return err
}
