package yamlfile

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Marshal writes what tree.Node.Value returns, so that strings, numbers and
// booleans keep their types for readers of YAML 1.1 and 1.2 alike.
func Marshal(value any) ([]byte, error) { return Encode(Node(value)) }

// Encode writes a node with the usual indentation.
func Encode(n *yaml.Node) ([]byte, error) {
	var buf bytes.Buffer
	encoder := yaml.NewEncoder(&buf)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(n), encoder.Close())
	return buf.Bytes(), err
}

// Node converts what tree.Node.Value returns.
func Node(value any) *yaml.Node {
	switch v := value.(type) {
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case string:
		n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: v}
		// Only text that starts with a letter or a slash is sure to be no number, date or merge key.
		if first, _ := utf8.DecodeRuneInString(v); !unicode.IsLetter(first) && first != '/' || isBoolean(v) || len(v) == 1 {
			n.Style = yaml.DoubleQuotedStyle
		}
		return n
	case []string:
		return listNode(v)
	case []any:
		return listNode(v)
	case map[string]string:
		return mapNode(v)
	case map[string]any:
		return mapNode(v)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
}

func listNode[T any](list []T) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range list {
		n.Content = append(n.Content, Node(item))
	}
	return n
}

func mapNode[T any](m map[string]T) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		n.Content = append(n.Content, Node(key), Node(m[key]))
	}
	return n
}
