package tasks

import (
	"io"
	"strings"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/table"
	"github.com/cloudroster/roster/internal/base/target"
)

// Print shows assignments as a table, or as JSON. The JSON omits undecided entries: see [DescribeUndecided].
func Print(out io.Writer, assignments []Assignment, asJSON bool) error {
	byHost := map[string]map[string][]string{}
	rows := table.New(out, "NAME", "ENV", "TASKS")
	for _, a := range assignments {
		envs, names := groupByEnv(a.Tasks)
		byHost[a.Host.Name] = names
		if len(envs) == 0 && len(a.Undecided) == 0 {
			rows.Row(a.Host.Name, "-", "-")
		}
		for _, env := range envs {
			rows.Row(a.Host.Name, env, strings.Join(names[env], ", "))
		}
		for _, entry := range a.Undecided {
			_, names := groupByEnv(entry.Tasks)
			tasks := strings.Join(names[entry.Env], ", ")
			rows.Row(a.Host.Name, entry.Env, "undecided: "+tasks+", if "+entry.Target)
		}
	}
	if asJSON {
		return escape.WriteJSON(out, byHost)
	}
	return rows.Flush()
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
		lines = append(lines, entry.whyUndecided()+", so it is undecided for "+target.Brief(hosts[entry]))
	}
	return lines
}

// groupByEnv returns the environments of refs, in order of first use, and the names of the tasks in each.
func groupByEnv(refs []Ref) (envs []string, names map[string][]string) {
	names = map[string][]string{}
	for _, ref := range refs {
		if names[ref.Env] == nil {
			envs = append(envs, ref.Env)
		}
		names[ref.Env] = append(names[ref.Env], ref.Name)
	}
	return envs, names
}
