package cli

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

func (a *app) dryRun(cmd *cobra.Command, hosts []*roster.Host, f *runFlags) error {
	l, err := a.planLogins(cmd, hosts, "")
	if err != nil {
		return err
	}
	type planned struct {
		Name    string   `json:"name"`
		Wave    int      `json:"wave"`
		Address string   `json:"address"`
		Port    int      `json:"port"`
		Users   []string `json:"users"`
		Route   string   `json:"route"`
		Problem string   `json:"problem,omitempty"`
	}
	var rows []planned
	for wave, size := range f.runner(len(hosts)).Waves(len(hosts)) {
		for range size {
			h, t := hosts[len(rows)], l.tasks[len(rows)].Target
			row := planned{h.Name, wave + 1, t.Address, cmp.Or(t.Port, 22), t.Users, routeOf(h, t), ""}
			if err := l.tasks[len(rows)].Err; err != nil {
				row.Problem = err.Error()
			}
			rows = append(rows, row)
		}
	}
	if f.json {
		for i := 0; i < len(rows) && err == nil; i++ {
			err = console.PrintJSON(a.stdout, rows[i])
		}
		return err
	}
	table := console.NewTable(a.stdout, "WAVE", "NAME", "LOGIN", "ROUTE")
	for _, p := range rows {
		login := roster.Gateway{User: strings.Join(p.Users, ","), Host: p.Address, Port: p.Port}.String()
		if p.Problem != "" {
			login, p.Route = "-", "unreachable: "+p.Problem
		}
		table.Row(strconv.Itoa(p.Wave), p.Name, login, p.Route)
	}
	return table.Flush()
}

// routeOf describes the route that will be taken, which ~/.ssh/config may have supplied.
func routeOf(h *roster.Host, t *sshrun.Target) string {
	var hops []string
	for hop := t; len(hop.Jumps) > 0; hop = hop.Jumps[0] {
		hops = append([]string{hop.Jumps[0].Name}, hops...)
	}
	switch {
	case hops != nil:
		return "via " + strings.Join(hops, ", ")
	case h.Route.Tunnel != "":
		return h.Route.String()
	case t.Proxy != nil:
		return "proxy command"
	}
	return "direct"
}
