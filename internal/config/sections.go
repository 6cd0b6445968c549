package config

import (
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/roster"
)

// A section is every map written for one provider, profile or host, weakest first.
type section []*tree.Node

// get returns the strongest value of a key.
func (s section) get(key string) *tree.Node {
	for _, part := range slices.Backward(s) {
		if d := part.Get(key); d != nil {
			return d
		}
	}
	return nil
}

func (s section) last() *tree.Node { return s[len(s)-1] }

// sections keeps names in the order of their first appearance.
type sections struct {
	order []string
	parts map[string]section
}

func (s *sections) addAll(parts []*tree.Node) {
	if s.parts == nil {
		s.parts = map[string]section{}
	}
	for _, part := range parts {
		if s.parts[part.Key] == nil {
			s.order = append(s.order, part.Key)
		}
		s.parts[part.Key] = append(s.parts[part.Key], part)
	}
}

// inherit returns a section with those that it extends in front of it.
func (l *loader) inherit(all *sections, kind, name string, path []string) section {
	own := all.parts[name]
	extends := own.get("extends")
	if extends == nil {
		return own
	}
	parent := l.String(extends)
	path = append(path, name)
	switch {
	case all.parts[parent] == nil:
		l.Fail(extends, "unknown %s %q; %s", kind, parent, spelling.Suggest(parent, all.order))
	case slices.Contains(path, parent):
		l.Fail(extends, "extends forms a loop: %s -> %s", strings.Join(path, " -> "), parent)
	case len(path) > 100:
		l.Fail(extends, "extends is past the limit of 100 levels")
	default:
		return slices.Concat(l.inherit(all, kind, parent, path), own)
	}
	return own
}

func (l *loader) layers(kind string, s section, otherKeys []string) []*roster.Layer {
	layers := make([]*roster.Layer, len(s))
	for i, part := range s {
		layers[i] = l.layer(kind+" "+part.Key, part, otherKeys)
	}
	return layers
}
