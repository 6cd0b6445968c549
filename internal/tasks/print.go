package tasks

import (
	"io"
	"strings"

	"github.com/cloudroster/roster/internal/console"
	"github.com/cloudroster/roster/internal/target"
)

// Print shows assignments as a table, or as JSON. The JSON has no place for what is undecided: see [DescribeUndecided].
func Print(out io.Writer, assignments []Assignment, asJSON bool) error {
	byHost, table := map[string]map[string][]string{}, console.NewTable(out, "NAME", "ENV", "TASKS")
	for _, a := range assignments {
		envs, names := byEnv(a.Tasks)
		byHost[a.Host.Name] = names
		if len(envs)+len(a.Undecided) == 0 {
			table.Row(a.Host.Name, "-", "-")
		}
		for _, env := range envs {
			table.Row(a.Host.Name, env, strings.Join(names[env], ", "))
		}
		for _, entry := range a.Undecided {
			_, names := byEnv(entry.Tasks)
			table.Row(a.Host.Name, entry.Env, "undecided: "+strings.Join(names[entry.Env], ", ")+", if "+entry.Target)
		}
	}
	if asJSON {
		return console.PrintJSON(out, byHost)
	}
	return table.Flush()
}

// DescribeUndecided returns a line for each entry of the top file that is undecided for some host.
func DescribeUndecided(assignments []Assignment) (lines []string) {
	var entries []*TopEntry
	hosts := map[*TopEntry][]string{}
	for _, a := range assignments {
		for _, entry := range a.Undecided {
			if hosts[entry] == nil {
				entries = append(entries, entry)
			}
			hosts[entry] = append(hosts[entry], a.Host.Name)
		}
	}
	for _, entry := range entries {
		lines = append(lines, entry.needsFacts()+", so it is undecided for "+target.Brief(hosts[entry]))
	}
	return lines
}
