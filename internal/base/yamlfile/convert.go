package yamlfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"go.yaml.in/yaml/v3"
)

type converter struct {
	name  string
	limit int
	tags  Tags
	// linesBefore counts the lines before the text, if that is a piece of a file.
	linesBefore int

	extents map[*yaml.Node]extent
	anchors map[*yaml.Node]tree.Node // aliases share their anchor's items
}

func (c *converter) origin(n *yaml.Node) tree.Origin {
	return tree.Origin{File: c.name, Line: c.linesBefore + n.Line}
}

func (c *converter) convert(n *yaml.Node) (d *tree.Node, err error) {
	switch known, ok := c.anchors[n]; {
	case ok:
		return new(known), nil
	case n.Kind == yaml.AliasNode:
		return c.convert(n.Alias)
	case c.tags[n.Tag] != nil && n.Kind != yaml.ScalarNode:
		return nil, c.origin(n).Errorf("%s takes a single value", n.Tag)
	case c.tags[n.Tag] != nil:
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains(plainTags, n.ShortTag()):
		return nil, c.origin(n).Errorf("a value starts with !, which YAML reads as a tag; put it in quotes")
	case n.Anchor != "" && n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0:
		return nil, c.origin(n).Errorf("a value starts with &, which YAML reads as an anchor; put it in quotes")
	}
	d = &tree.Node{Origin: c.origin(n)}
	switch n.Kind {
	case yaml.MappingNode:
		err = c.fillMap(d, n)
	case yaml.SequenceNode:
		d.Kind = tree.List
		d.Items = make([]*tree.Node, len(n.Content))
		for i := 0; i < len(n.Content) && err == nil; i++ {
			d.Items[i], err = c.convert(n.Content[i])
			n.Content[i] = nil
			if err == nil {
				d.Origin.Env = cmp.Or(d.Origin.Env, d.Items[i].Origin.Env)
			}
		}
	default:
		d.Kind = scalarKind(n)
		d.Text = n.Value
	}
	if resolve := c.tags[n.Tag]; resolve != nil {
		d.Kind = tree.String
		err = resolve(d)
	}
	n.Content = nil // the parser's nodes are let go as the data grows
	if _, aliased := c.extents[n]; aliased {
		c.anchors[n] = *d
	}
	return d, err
}

const repeatedKey = "the key %q is repeated; it is also on line %d"

var plainTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!timestamp"}

func (c *converter) fillMap(m *tree.Node, n *yaml.Node) error {
	m.Kind = tree.Map
	m.Items = make([]*tree.Node, 0, len(n.Content)/2)
	lines := make(map[string]int, len(n.Content)/2)
	var merged []*tree.Node
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		at := c.origin(pair[0])
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			// "{{ x }}" is valid YAML: a map whose key is a map.
			return at.Errorf(jinjaMessage + ", or put the value in quotes")
		}
		if c.tags[key.Tag] != nil {
			return at.Errorf("%s stands for a value, and not for a key", key.Tag)
		}
		value, err := c.convert(pair[1])
		if err != nil {
			return err
		}
		if key.ShortTag() == "!!merge" {
			if value.Kind == tree.List {
				merged = append(merged, value.Items...)
			} else {
				merged = append(merged, value)
			}
			continue
		}
		if first, repeated := lines[key.Value]; repeated {
			return at.Errorf(repeatedKey, key.Value, first)
		}
		value.Key = key.Value
		value.Origin.Line = at.Line
		lines[key.Value] = at.Line
		m.Items = append(m.Items, value)
	}
	for _, source := range merged {
		if source.Kind != tree.Map {
			return source.Origin.Errorf("<< takes a map, or a list of maps")
		}
		for _, item := range source.Items {
			if _, set := lines[item.Key]; !set {
				lines[item.Key] = item.Origin.Line
				m.Items = append(m.Items, item)
			}
		}
	}
	return nil
}

func scalarKind(n *yaml.Node) tree.Kind {
	switch n.ShortTag() {
	case "!!null":
		return tree.Null
	case "!!int", "!!float":
		return tree.Number
	case "!!bool":
		return tree.Bool
	}
	if n.Style == 0 && isBoolean(n.Value) {
		return tree.Bool
	}
	return tree.String
}

func isBoolean(s string) bool {
	return len(s) <= len("false") && slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, strings.ToLower(s))
}
