// Package tree holds free-form YAML or JSON, such as vars, with the spelling and the origin of every value.
package tree

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// A Node is a YAML or JSON value that remembers how and where it was written.
// A nil *Node is a missing value. Nodes are shared between hosts, so they must not be modified.
type Node struct {
	Kind Kind
	// Key is set on the items of a map.
	Key string
	// Text is a scalar as it was written.
	Text string
	// Items are a list's elements or a map's values, in order.
	Items  []*Node
	Origin Origin
	// Overrode is the value that this one replaced in a [Merge].
	Overrode *Node
}

// A Kind is the type of a [Node].
type Kind uint8

// The kinds of Node.
const (
	Null Kind = iota
	String
	Number
	Bool
	List
	Map
)

// Get follows keys through nested maps. It returns nil if one is missing.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil || n.Kind != Map {
			return nil
		}
		i := slices.IndexFunc(n.Items, func(item *Node) bool { return item.Key == key })
		if i < 0 {
			return nil
		}
		n = n.Items[i]
	}
	return n
}

// True reports whether the text is one of YAML 1.1's spellings of true.
func (n *Node) True() bool {
	return n != nil && slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(n.Text))
}

// Value converts n to nil, string, bool, int, float64, [Numeral], []any or map[string]any.
func (n *Node) Value() any {
	if n == nil {
		return nil
	}
	switch n.Kind {
	case String:
		return n.Text
	case Bool:
		return n.True()
	case Number:
		if i, err := strconv.Atoi(n.Text); err == nil && strconv.Itoa(i) == n.Text {
			return i
		}
		if f, err := strconv.ParseFloat(n.Text, 64); err == nil && strconv.FormatFloat(f, 'g', -1, 64) == n.Text {
			return f
		}
		return Numeral(n.Text)
	case List:
		list := make([]any, len(n.Items))
		for i, item := range n.Items {
			list[i] = item.Value()
		}
		return list
	case Map:
		m := make(map[string]any, len(n.Items))
		for _, item := range n.Items {
			m[item.Key] = item.Value()
		}
		return m
	}
	return nil
}

// A Numeral is a number whose spelling would change if it were converted to int or float64, such as 1.10 or 0644.
type Numeral string

// MarshalJSON keeps the spelling: as a number if JSON allows it, else as a string.
func (n Numeral) MarshalJSON() ([]byte, error) {
	if json.Valid([]byte(n)) {
		return []byte(n), nil
	}
	return json.Marshal(string(n))
}

// A MergeRule controls [Merge]. The zero rule merges maps at every depth and replaces all other values.
type MergeRule struct {
	// Overwrite replaces the value of each top-level key instead of merging into it.
	Overwrite bool
	// Lists appends the items that are missing from a list instead of replacing the list.
	Lists bool
}

// Merge combines base and over, with over taking precedence. It modifies neither, and either may be nil.
func Merge(base, over *Node, rule MergeRule) *Node {
	switch {
	case over == nil:
		return base
	case base == nil:
		return over
	case base.Kind == Map && over.Kind == Map:
		return mergeMaps(base, over, rule)
	case base.Kind == List && over.Kind == List && rule.Lists:
		return mergeLists(base, over)
	}
	return Override(base, over)
}

// Override returns a copy of over that records base as the value it replaced.
func Override(base, over *Node) *Node {
	copied := *over
	copied.Overrode = base
	return &copied
}

func mergeMaps(base, over *Node, rule MergeRule) *Node {
	merged := *base
	merged.Items = slices.Clone(base.Items)
	index := make(map[string]int, len(base.Items))
	for i, item := range base.Items {
		index[item.Key] = i
	}
	for _, item := range over.Items {
		switch i, exists := index[item.Key]; {
		case !exists:
			merged.Items = append(merged.Items, item)
		case rule.Overwrite:
			merged.Items[i] = Override(base.Items[i], item)
		default:
			merged.Items[i] = Merge(base.Items[i], item, rule)
		}
	}
	return &merged
}

func mergeLists(base, over *Node) *Node {
	present := make(map[string]bool, len(base.Items))
	for _, item := range base.Items {
		present[item.String()] = true
	}
	merged := Override(base, over)
	merged.Items = slices.Clone(base.Items)
	for _, item := range over.Items {
		if !present[item.String()] {
			merged.Items = append(merged.Items, item)
		}
	}
	return merged
}

// String returns n as one line of JSON.
func (n *Node) String() string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(n.Value()) // Value yields only what JSON can hold
	return strings.TrimSuffix(b.String(), "\n")
}
