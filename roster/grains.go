package roster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"
)

// definesGrain reports whether a host could have a grain at one of the paths.
// It could if the grain is a cloud's fact, or if the config or one of hosts sets it.
func (c *Config) definesGrain(paths [][]string, hosts []*Host) bool {
	setIn := func(salt *tree.Node) bool {
		grains := salt.Get("minion_opts", "grains")
		// In G@a:b:c the grain "a" may have the value "b:c". That reading counts only if its value does hold a colon.
		return grains.Get(paths[len(paths)-1]...) != nil || slices.ContainsFunc(paths, func(path []string) bool {
			grain := grains.Get(path...)
			return grain != nil && strings.Contains(strings.Join(grainValues(grain), ""), ":")
		})
	}
	return slices.ContainsFunc(paths, func(path []string) bool { return IsFact(grainFact(path)) }) ||
		slices.ContainsFunc(c.Layers(), func(l *Layer) bool { return setIn(l.Salt) }) ||
		slices.ContainsFunc(hosts, func(h *Host) bool { return setIn(h.Salt) })
}

// grainFact returns the fact that a grain stands for, which need not exist. Rosters keep facts under "cloud".
func grainFact(path []string) string {
	if len(path) > 1 && path[0] == "cloud" {
		path = path[1:]
	}
	key := strings.Join(path, ":")
	if tag, isTag := strings.CutPrefix(key, "tags:"); isTag {
		return "tag." + tag
	}
	if key == "id" {
		return "name"
	}
	return key
}

func undefinedGrain(paths [][]string) error {
	return fmt.Errorf("the grain %s is not defined; check its spelling, or give it a command under facts in the config",
		strings.Join(paths[len(paths)-1], ":"))
}
