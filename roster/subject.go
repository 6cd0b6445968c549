package roster

import (
	"cmp"
	"slices"

	"github.com/cloudroster/roster/internal/base/tree"
)

// subject is a host as the target language sees it.
type subject struct {
	*Host
	filters Filters
}

func (s subject) ShownName() string { return cmp.Or(s.Name, s.BareName) }

func (s subject) GroupNames() []string { return append(slices.Clip(s.Groups), s.alsoIn...) }

func (s subject) FactNames() []string {
	names := FactNames()
	if s.Instance != nil {
		for key := range s.Instance.Tags {
			names = append(names, "tag."+key)
		}
	}
	return names
}

func (s subject) InGroup(name string) bool {
	if admits, ok := s.filters[name]; ok {
		return admits(s.Host)
	}
	return slices.Contains(s.Groups, name) || slices.Contains(s.alsoIn, name)
}

func (s subject) Addresses() []string {
	if in := s.Instance; in != nil {
		return []string{in.PrivateIP, in.PublicIP, in.IPv6}
	}
	return []string{s.Address}
}

// Grain reads the grains of the host's Salt entry, then its facts, which rosters keep under "cloud".
func (s subject) Grain(path []string) []string {
	if grain := s.saltGrain(path); grain != nil {
		return grainValues(grain)
	}
	if fact := grainFact(path); fact != "name" || path[len(path)-1] != "id" {
		return s.Fact(fact)
	}
	return []string{s.SharedName()}
}

func (s subject) saltGrain(path []string) *tree.Node {
	return s.Salt.Get("minion_opts", "grains").Get(path...)
}

// isCloudGrain reports whether a grain that starts with this key is read from a host's facts.
func isCloudGrain(key string) bool {
	return key == "cloud" || key == "id" || key == "tags" || IsFact(key)
}

// grainValues follows Salt: a list matches by any item, and a map by any key.
func grainValues(d *tree.Node) []string {
	if d.Kind != tree.List && d.Kind != tree.Map {
		return []string{d.Text}
	}
	var values []string
	for _, item := range d.Items {
		if d.Kind == tree.Map {
			values = append(values, item.Key)
		} else {
			values = append(values, grainValues(item)...)
		}
	}
	return values
}
