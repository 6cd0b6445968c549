package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cloudroster/roster/roster"
)

type converter struct {
	name  string
	limit int
	// Aliases share their anchor's data, so a file built to explode is measured and never built.
	anchors map[*yaml.Node]converted
}

type converted struct {
	*roster.Data
	size, height int // as if aliases were written out
}

func (c *converter) origin(n *yaml.Node) roster.Origin {
	return roster.Origin{File: c.name, Line: n.Line}
}

func (c *converter) convert(n *yaml.Node, depth int) (result converted, err error) {
	switch known, ok := c.anchors[n]; {
	case depth+max(known.height-1, 0) > maxDepth+1: // the scalars inside the deepest level are not a level
		return result, c.origin(n).Errorf("the file is past the limit of %d levels", maxDepth)
	case ok:
		head := *known.Data
		known.Data = &head
		return known, nil
	case n.Kind == yaml.AliasNode:
		return c.convert(n.Alias, depth)
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains(plainTags, n.ShortTag()):
		return result, c.origin(n).Errorf("a value starts with !, which YAML reads as a tag; put it in quotes")
	case n.Anchor != "" && n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0:
		return result, c.origin(n).Errorf("a value starts with &, which YAML reads as an anchor; put it in quotes")
	}
	result = converted{Data: &roster.Data{Origin: c.origin(n)}, size: len(n.Value) + 1, height: 1}
	switch n.Kind {
	case yaml.MappingNode:
		err = c.fillMap(&result, n, depth)
	case yaml.SequenceNode:
		err = c.fillList(&result, n, depth)
	default:
		result.Kind, result.Text = scalarKind(n), n.Value
	}
	if n.Anchor != "" && err == nil {
		head := *result.Data
		c.anchors[n] = converted{&head, result.size, result.height}
	}
	return result, err
}

var plainTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!timestamp"}

// child converts n and counts it toward its parent's limits.
func (c *converter) child(parent *converted, n *yaml.Node, depth int) (*roster.Data, error) {
	child, err := c.convert(n, depth+1)
	if err != nil {
		return nil, err
	}
	parent.size, parent.height = parent.size+child.size, max(parent.height, child.height+1)
	if parent.size > c.limit {
		return nil, c.origin(n).Errorf("with its aliases expanded, the file is past the limit of %d MiB", c.limit>>20)
	}
	return child.Data, nil
}

func (c *converter) fillList(list *converted, n *yaml.Node, depth int) error {
	list.Kind, list.Items = roster.List, make([]*roster.Data, len(n.Content))
	for i, element := range n.Content {
		var err error
		if list.Items[i], err = c.child(list, element, depth); err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) fillMap(m *converted, n *yaml.Node, depth int) error {
	m.Kind, m.Items = roster.Map, make([]*roster.Data, 0, len(n.Content)/2)
	lines := make(map[string]int, len(n.Content)/2)
	var merged []*roster.Data
	for pair := range slices.Chunk(n.Content, 2) {
		key, at := pair[0], c.origin(pair[0])
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			// "{{ x }}" is valid YAML: a map whose key is a map.
			return at.Errorf(jinjaMessage + ", or put the value in quotes")
		}
		m.size += len(key.Value)
		value, err := c.child(m, pair[1], depth)
		if err != nil {
			return err
		}
		if key.ShortTag() == "!!merge" {
			if value.Kind == roster.List {
				merged = append(merged, value.Items...)
			} else {
				merged = append(merged, value)
			}
			continue
		}
		if first, repeated := lines[key.Value]; repeated {
			return at.Errorf("the key %q is repeated; it is also on line %d", key.Value, first)
		}
		value.Key, value.Origin, lines[key.Value] = key.Value, at, at.Line
		m.Items = append(m.Items, value)
	}
	for _, source := range merged {
		if source.Kind != roster.Map {
			return source.Origin.Errorf("<< takes a map, or a list of maps")
		}
		for _, item := range source.Items {
			if _, set := lines[item.Key]; !set {
				lines[item.Key], m.Items = item.Origin.Line, append(m.Items, item)
			}
		}
	}
	return nil
}

func scalarKind(n *yaml.Node) roster.Kind {
	switch n.ShortTag() {
	case "!!null":
		return roster.Null
	case "!!int", "!!float":
		return roster.Number
	case "!!bool":
		return roster.Bool
	}
	if n.Style == 0 && isBoolean(n.Value) {
		return roster.Bool
	}
	return roster.String
}

func isBoolean(s string) bool {
	return len(s) <= len("false") && slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, strings.ToLower(s))
}
