package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/report"
	"github.com/cloudroster/roster/internal/tasks"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

func (a *app) explainCommand() *cobra.Command {
	var connect bool
	var f runFlags
	cmd := &cobra.Command{
		Use:   "explain TARGET",
		Short: "Show each value of a host, where it was set, and what it overrode",
		Example: `  roster explain web-1
  roster explain web-1 --connect`,
		Args: usage(1, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			q, err := a.begin(cmd, args)
			if err != nil {
				return err
			}
			if connect {
				return a.explainConnected(cmd, q, &f)
			}
			q.Users = true
			sel, err := a.findSome(cmd.Context(), q)
			if err != nil {
				return err
			}
			hosts, err := a.withParameters(sel.Hosts)
			for i := 0; i < len(hosts) && err == nil; i++ {
				err = a.explain(i, explanation{host: hosts[i]})
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&connect, "connect", false, "log in for the host's own facts, and show the files that tasks would use")
	f.registerLogin(cmd.Flags())
	return cmd
}

type explanation struct {
	host  *roster.Host
	facts map[string]string
	plan  *tasks.Plan
}

func (a *app) explainConnected(cmd *cobra.Command, q query, f *runFlags) error {
	library, err := tasks.Open(a.config)
	if err != nil {
		return err
	}
	hosts, err := a.findForLogin(cmd.Context(), q)
	if err != nil {
		return err
	}
	explanations := make([]explanation, len(hosts))
	runErr := a.execute(cmd, hosts, f, work{mode: report.Silent, quiet: true, job: func(r *hostRun) sshrun.Job {
		return func(ctx context.Context, conn *sshrun.Conn, _ sshrun.Output) error {
			return explanations[r.index].read(ctx, conn, library, r)
		}
	}})
	for i, e := range explanations {
		if e.host != nil {
			if err := a.explain(i, e); err != nil {
				return err
			}
		}
	}
	return runErr
}

func (e *explanation) read(ctx context.Context, conn *sshrun.Conn, library *tasks.Library, r *hostRun) error {
	facts, err := library.ReadFacts(ctx, conn, r.host, tasks.HostAs(r.host, r.as))
	if err != nil {
		return err
	}
	vars, err := library.Vars(facts)
	if err != nil {
		return err
	}
	e.host, e.facts = withVars(r.host, vars), facts.Read
	refs, err := library.Assigned(ctx, r.host)
	if err == nil {
		e.plan, err = library.Plan(refs, facts)
	}
	return err
}

func (a *app) explain(position int, e explanation) error {
	h := e.host
	if position > 0 {
		fmt.Fprintln(a.stdout)
	}
	fmt.Fprintln(a.stdout, escape.Line(h.Name))
	about := console.NewTable(a.stdout)
	line := func(key, value string) {
		if value != "" {
			about.Row("  "+key, value)
		}
	}
	line("unreachable", h.Problem)
	if h.Name != h.BareName {
		line("twin", "another host is also named "+h.BareName)
	}
	line("provider", h.Source.Provider)
	line("profiles", strings.Join(h.Profiles, ", "))
	line("groups", strings.Join(h.Groups, ", "))
	line("jump hosts", strings.Join(namesOf(h.Jumps), ", "))
	if in := h.Instance; in != nil {
		for name, value := range roster.InstanceFacts(in) {
			line(name, *value)
		}
		for _, key := range slices.Sorted(maps.Keys(in.Tags)) {
			about.Row("  tag."+key, in.Tags[key])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.facts)) {
		line(name, e.facts[name])
	}
	if err := about.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(a.stdout)
	if err := a.explainValues(h); err != nil || e.plan == nil {
		return err
	}
	a.explainSources(e.plan)
	return nil
}

func (a *app) explainValues(h *roster.Host) error {
	t := console.NewTable(a.stdout)
	where := func(c roster.Choice) string {
		at := c.Origin.String()
		if a.config.Dir != "" {
			at = strings.TrimPrefix(at, a.config.Dir+"/")
		}
		if c.Layer == "" {
			return at
		}
		return at + " (" + c.Layer + ")"
	}
	for _, e := range h.Explain() {
		t.Row("  "+e.Key, e.Value, where(e.Choice))
		for _, lost := range e.Overrode {
			t.Row("    overrode", lost.Value, where(lost))
		}
	}
	if h.User() == "" {
		t.Row("  ssh_username", "unset", "direct runs use the local user")
	}
	return t.Flush()
}

func (a *app) explainSources(plan *tasks.Plan) {
	for _, action := range plan.Actions {
		for i, path := range action.Tried {
			if i == 0 {
				fmt.Fprintf(a.stdout, "\n  %s\n", escape.Line(action.Task.String()+": "+action.String()))
			}
			verdict := "tried"
			if i == len(action.Tried)-1 {
				verdict = "used "
			}
			fmt.Fprintf(a.stdout, "    %s %s\n", verdict, escape.Line(path))
		}
	}
}
