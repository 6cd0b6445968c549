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

// Marshal encodes a value of the kind that [tree.Node.Value] returns.
// Strings, numbers and booleans keep their types whether the reader uses YAML 1.1 or 1.2.
func Marshal(value any) ([]byte, error) { return Encode(Node(value)) }

// Encode encodes a YAML node, indented by two spaces.
func Encode(n *yaml.Node) ([]byte, error) {
	var buf bytes.Buffer
	encoder := yaml.NewEncoder(&buf)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(n), encoder.Close())
	return buf.Bytes(), err
}

// Node converts a value of the kind that [tree.Node.Value] returns to a YAML node.
func Node(value any) *yaml.Node {
	switch v := value.(type) {
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case string:
		n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: v}
		if needsQuotes(v) {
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

// needsQuotes reports whether some YAML reader might take s for something other than a string.
func needsQuotes(s string) bool {
	if isBoolean(s) || len(s) == 1 { // YAML 1.1 also reads y and n as booleans
		return true
	}
	// Text that starts with a letter or a slash cannot be a number, a date or a merge key.
	first, _ := utf8.DecodeRuneInString(s)
	return !unicode.IsLetter(first) && first != '/'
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
