package config

import (
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/roster"
)

// A section holds all the maps that were written for one provider, profile or host, from lowest to highest precedence.
type section []*tree.Node

// get returns the value of a key from the map with the highest precedence that has it, or nil.
func (s section) get(key string) *tree.Node {
	for _, part := range slices.Backward(s) {
		if node := part.Get(key); node != nil {
			return node
		}
	}
	return nil
}

func (s section) last() *tree.Node { return s[len(s)-1] }

// sections holds the section for each name, and the order in which the names first appeared.
type sections struct {
	order []string
	parts map[string]section
}

// addAll adds each map to the section that its key names, with the highest precedence so far.
func (s *sections) addAll(parts []*tree.Node) {
	for _, part := range parts {
		s.declare(part.Key)
		s.parts[part.Key] = append(s.parts[part.Key], part)
	}
}

// addLowest adds a map to the section that its key names, with the lowest precedence.
func (s *sections) addLowest(part *tree.Node) {
	s.declare(part.Key)
	s.parts[part.Key] = slices.Insert(s.parts[part.Key], 0, part)
}

// declare records the position of a name that has no section yet.
func (s *sections) declare(name string) {
	if s.parts == nil {
		s.parts = map[string]section{}
	}
	if s.parts[name] == nil {
		s.order = append(s.order, name)
	}
}

// inherit returns the named section, preceded by the sections that it extends.
// path holds the names that led to this one, to detect a loop.
func (l *loader) inherit(all *sections, kind, name string, path []string) section {
	own := all.parts[name]
	extends := own.get("extends")
	if extends == nil {
		return own
	}
	parent := l.dec.String(extends)
	path = append(path, name)
	switch {
	case all.parts[parent] == nil:
		l.dec.Fail(extends, "unknown %s %q; %s", kind, parent, spelling.Suggest(parent, all.order))
	case slices.Contains(path, parent):
		l.dec.Fail(extends, "extends forms a loop: %s -> %s", strings.Join(path, " -> "), parent)
	case len(path) > 100:
		l.dec.Fail(extends, "extends is past the limit of 100 levels")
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
