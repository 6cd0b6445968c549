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
		if grains.Get(paths[len(paths)-1]...) != nil {
			return true
		}
		// G@a:b:c may also mean that the grain "a" has the value "b:c". Such a shorter path counts only if the grain's
		// value does contain a colon.
		return slices.ContainsFunc(paths, func(path []string) bool {
			grain := grains.Get(path...)
			return grain != nil && strings.Contains(strings.Join(grainValues(grain), ""), ":")
		})
	}
	return slices.ContainsFunc(paths, func(path []string) bool { return IsFact(grainFact(path)) }) ||
		slices.ContainsFunc(c.Layers(), func(l *Layer) bool { return setIn(l.Salt) }) ||
		slices.ContainsFunc(hosts, func(h *Host) bool { return setIn(h.Salt) })
}

// grainFact returns the name of the fact that a grain stands for, whether or not such a fact exists. For example,
// cloud:tags:Env stands for tag.Env. The prefix "cloud", under which rosters store facts, is optional.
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
