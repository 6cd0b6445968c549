package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/base/table"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

type jsonLogin struct {
	Name        string           `json:"name"`
	Wave        int              `json:"wave"`
	Address     string           `json:"address"`
	Port        int              `json:"port"`
	Users       []string         `json:"users"`
	Route       string           `json:"route"`
	Problem     string           `json:"problem,omitempty"`
	Skipped     string           `json:"skipped,omitempty"`
	Memberships []jsonMembership `json:"memberships,omitempty"`
}

type jsonMembership struct {
	Kind    string           `json:"kind"`
	Group   string           `json:"group"`
	ID      string           `json:"id"`
	Note    string           `json:"note,omitempty"`
	Health  providers.Health `json:"health,omitempty"`
	Through string           `json:"through,omitempty"`
}

// DescribeRun says what a run would do on each host, in the order of its stages.
func DescribeRun(w io.Writer, s *spec.Spec) {
	r := s.Rollout
	work := s.Work.Summary()
	var drain, restore string
	if r.Drain {
		drain = "out of its load balancers"
		restore = "into its load balancers"
	}
	if r.AllowOutage {
		drain += ", even as their last healthy member"
	}
	if s.Work.Release { // it runs no other stage
		work = "none"
		drain = ""
		r = spec.Rollout{}
		r.Health = s.Rollout.Health
		r.After = s.Rollout.After
		r.OnFinish = s.Rollout.OnFinish
	}
	if s.Sudo.Wanted() {
		work += " (under sudo)"
	}
	var reboot string
	switch {
	case r.Reboot:
		reboot = "always"
	case r.RebootIf != "":
		reboot = "if " + r.RebootIf
	case r.RebootIfNeeded:
		reboot = "if needed"
	}
	var until string
	if deadline := r.Until.After(time.Now()); !deadline.IsZero() {
		until = deadline.Format("2006-01-02 15:04 MST")
	}
	for _, line := range [][2]string{
		{"drain", drain}, {"before", r.Before}, {"work", work}, {"reboot", reboot}, {"health", r.Health},
		{"after", r.After}, {"back", restore}, {"until", until}, {"finish", r.OnFinish},
	} {
		if line[1] != "" {
			fmt.Fprintf(w, "%-7s %s\n", line[0]+":", escape.Line(line[1]))
		}
	}
}

// DryRun shows how and when a run would reach each host.
func DryRun(w io.Writer, logins []fleet.Login, asJSON bool) error {
	rows := make([]jsonLogin, len(logins))
	for i, l := range logins {
		rows[i] = jsonLogin{
			Name:    l.Host.Name,
			Wave:    l.Wave,
			Address: l.Target.Address,
			Port:    netname.Port(l.Target.Port),
			Users:   l.Target.Users,
			Route:   routeOf(l),
		}
		for _, m := range l.Memberships {
			rows[i].Memberships = append(rows[i].Memberships, jsonMembership{
				Kind:    m.Group.Kind,
				Group:   m.Group.Name,
				ID:      m.Group.ID,
				Note:    m.Note,
				Health:  m.Health,
				Through: m.Through,
			})
		}
		if l.Skipped != nil {
			rows[i].Wave = 0
			rows[i].Skipped = l.Skipped.Error()
		}
		if l.Err != nil {
			rows[i].Problem = l.Err.Error()
		}
	}
	if asJSON {
		for _, row := range rows {
			if err := escape.WriteJSON(w, row); err != nil {
				return err
			}
		}
		return nil
	}
	out := table.New(w, "WAVE", "NAME", "LOGIN", "ROUTE")
	for _, row := range rows {
		login := roster.Gateway{User: strings.Join(row.Users, ","), Host: row.Address, Port: row.Port}.String()
		if row.Problem != "" {
			login = "-"
			row.Route = "unreachable: " + row.Problem
		}
		if row.Skipped != "" {
			row.Route = "skipped: " + row.Skipped
		}
		wave := "-"
		if row.Wave > 0 {
			wave = strconv.Itoa(row.Wave)
		}
		out.Row(wave, row.Name, login, row.Route)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return printMemberships(w, logins)
}

// printMemberships prints a table of what --drain would take each host out of, if there is anything.
func printMemberships(w io.Writer, logins []fleet.Login) error {
	if !slices.ContainsFunc(logins, func(l fleet.Login) bool { return len(l.Memberships) > 0 }) {
		return nil
	}
	fmt.Fprintln(w)
	out := table.New(w, "NAME", "HEALTH", "MEMBER OF")
	for _, l := range logins {
		for _, m := range l.Memberships {
			place := m.String()
			if m.Through != "" {
				place += ", through " + m.Through
			}
			out.Row(l.Host.Name, cmp.Or(string(m.Health), "-"), place)
		}
	}
	return out.Flush()
}

// routeOf describes the route that will be taken, which ~/.ssh/config may have supplied.
func routeOf(l fleet.Login) string {
	var hops []string
	for hop := l.Target; len(hop.Jumps) > 0; hop = hop.Jumps[0] {
		hops = append([]string{hop.Jumps[0].Name}, hops...)
	}
	switch {
	case hops != nil:
		return "via " + strings.Join(hops, ", ")
	case l.Host.Route.Tunnel != "":
		return l.Host.Route.String()
	case l.Target.Proxy != nil:
		return "proxy command"
	}
	return "direct"
}
