// Package tree holds free-form YAML or JSON, such as vars, with the spelling and the origin of every value.
package tree

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// A Node is a piece of free-form YAML that remembers its spelling and origin.
// A nil *Node is a missing value. Node is shared between hosts: do not change it.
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

// A Kind is the type of a piece of [Node].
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
func (d *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if d == nil || d.Kind != Map {
			return nil
		}
		i := slices.IndexFunc(d.Items, func(item *Node) bool { return item.Key == key })
		if i < 0 {
			return nil
		}
		d = d.Items[i]
	}
	return d
}

// True reports whether the text is one of YAML 1.1's spellings of true.
func (d *Node) True() bool {
	return d != nil && slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(d.Text))
}

// Value converts d to nil, string, bool, int, float64, [Numeral], []any or map[string]any.
func (d *Node) Value() any {
	if d == nil {
		return nil
	}
	switch d.Kind {
	case String:
		return d.Text
	case Bool:
		return d.True()
	case Number:
		if n, err := strconv.Atoi(d.Text); err == nil && strconv.Itoa(n) == d.Text {
			return n
		}
		if f, err := strconv.ParseFloat(d.Text, 64); err == nil && strconv.FormatFloat(f, 'g', -1, 64) == d.Text {
			return f
		}
		return Numeral(d.Text)
	case List:
		list := make([]any, len(d.Items))
		for i, item := range d.Items {
			list[i] = item.Value()
		}
		return list
	case Map:
		m := make(map[string]any, len(d.Items))
		for _, item := range d.Items {
			m[item.Key] = item.Value()
		}
		return m
	}
	return nil
}

// A Numeral is a number that conversion would respell, such as 1.10 or 0644.
type Numeral string

// MarshalJSON keeps the spelling: as a number if JSON allows it, else as a string.
func (n Numeral) MarshalJSON() ([]byte, error) {
	if json.Valid([]byte(n)) {
		return []byte(n), nil
	}
	return json.Marshal(string(n))
}

// A MergeRule says how one map goes over another. The zero rule merges maps
// at every depth and replaces everything else.
type MergeRule struct {
	// Overwrite replaces top-level keys whole.
	Overwrite bool
	// Lists appends the items that a list lacks, instead of replacing it.
	Lists bool
}

// Merge returns over laid on base, and changes neither. Either may be nil.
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

// Override returns a copy of over that remembers the value which it replaces.
func Override(base, over *Node) *Node {
	d := *over
	d.Overrode = base
	return &d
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

// String returns d as one line of JSON.
func (d *Node) String() string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(d.Value()) // Value yields only what JSON can hold
	return strings.TrimSuffix(b.String(), "\n")
}
