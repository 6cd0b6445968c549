package tasks

import (
	"context"
	"fmt"
	"slices"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// ExtNodes returns the YAML that Salt's ext_nodes expects, for the hosts that share one name.
// The format holds only one environment, so any other environments are returned in leftOut.
func (l *Library) ExtNodes(
	ctx context.Context, name string, hosts []*roster.Host,
) (answer []byte, leftOut []string, err error) {
	all, err := l.AssignAll(ctx, hosts)
	if err != nil {
		return nil, nil, err
	}
	fields := map[string]any{"classes": []string{}}
	for _, a := range all {
		if len(a.Undecided) > 0 {
			return nil, nil, fmt.Errorf("the tasks of %s are undecided, and --ext-nodes does not log in: %s",
				name, a.Undecided[0].whyUndecided())
		}
		if !slices.EqualFunc(a.Tasks, all[0].Tasks, func(a, b Ref) bool { return a.String() == b.String() }) {
			return nil, nil, fmt.Errorf("%s names hosts with different tasks: %s", name, target.Brief(roster.Names(hosts)))
		}
		if envs, names := groupByEnv(a.Tasks); len(envs) > 0 {
			fields["environment"] = envs[0]
			fields["classes"] = names[envs[0]]
			leftOut = envs[1:]
		}
	}
	answer, err = yamlfile.Marshal(fields)
	return answer, leftOut, err
}
