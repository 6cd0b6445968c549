package ansible

import (
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// option returns the first of an option's spellings that has a value, or nil.
func (f *file) option(spellings ...string) (found *tree.Node) {
	f.asked = append(f.asked, spellings...)
	for _, key := range spellings {
		if d := f.root.Get(key); found == nil && d != nil && d.Kind != tree.Null {
			found = d
		}
	}
	return found
}

// isOn reads a boolean option.
func (f *file) isOn(d *tree.Node, byDefault bool) bool {
	var dec yamlfile.Decoder
	on := dec.Bool(d)
	if dec.Err != nil {
		f.gap(d, "%s must be true or false", d.Key)
	}
	if d == nil || dec.Err != nil {
		return byDefault
	}
	return on
}

// refuseIfOn is for options that roster has nothing like.
func (f *file) refuseIfOn(keys ...string) {
	for _, key := range keys {
		if d := f.option(key); f.isOn(d, false) {
			f.gap(d, "roster has nothing like %s", key)
		}
	}
}

// entries returns the items of an option that must be of a kind. Each has a key, for messages.
func (f *file) entries(d *tree.Node, kind tree.Kind) []*tree.Node {
	switch {
	case d == nil || d.Kind == tree.Null:
		return nil
	case d.Kind != kind && kind == tree.Map:
		f.gap(d, "%s must be a map", d.Key)
		return nil
	case kind == tree.List && d.Kind == tree.String && !isTemplate(d.Text): // Ansible cuts it at its commas
		var items []*tree.Node
		for item := range strings.SplitSeq(d.Text, ",") {
			items = append(items, &tree.Node{Kind: tree.String, Key: d.Key, Text: strings.TrimSpace(item), Origin: d.Origin})
		}
		return items
	case kind == tree.List:
		return yamlfile.OneOrMore(d)
	}
	return d.Items
}

// copyOption sets a key of the provider from an option, which may be nil.
func (f *file) copyOption(key string, d *tree.Node) {
	if d != nil {
		f.copyValues(key, d, []*tree.Node{d})
	}
}

// copyList is copyOption for a list.
func (f *file) copyList(key string, d *tree.Node) { f.copyValues(key, d, f.entries(d, tree.List)) }

func (f *file) copyValues(key string, d *tree.Node, items []*tree.Node) {
	var values []scalar
	for _, item := range items {
		v, err := fixedValue(item)
		if err != nil {
			f.gap(d, "%s: %v; without it, roster may list other hosts than the plugin did", d.Key, err)
			return
		}
		values = append(values, v)
	}
	if len(values) > 0 {
		f.keys.put(key, oneOrList(values))
	}
}

// evaluate works out an expression, and has use translate it. It records a gap if either gives up.
func (f *file) evaluate(d *tree.Node, expression string, use func(result)) {
	if err := attempt(func() { use(f.names.evaluate(expression, f.notesAt(d))) }); err != nil {
		f.gapFor(d, err)
	}
}
