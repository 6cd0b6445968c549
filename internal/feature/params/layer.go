package params

import (
	"slices"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// A layer is one file's values, and how they merge onto what came before.
type layer struct {
	values *tree.Node
	rule   tree.MergeRule
	// pairs is Salt's strategy "list": a top-level key that both have becomes a list of the two values.
	pairs bool
}

// over returns vars with the layer on top.
func (l *layer) over(vars *tree.Node) *tree.Node {
	if !l.pairs || l.values == nil {
		return tree.Merge(vars, l.values, l.rule)
	}
	paired := *l.values
	paired.Items = slices.Clone(paired.Items)
	for i, item := range paired.Items {
		if old := vars.Get(item.Key); old != nil {
			paired.Items[i] = &tree.Node{Kind: tree.List, Key: item.Key, Items: []*tree.Node{old, item}, Origin: item.Origin}
		}
	}
	return tree.Merge(vars, &paired, l.rule)
}

// replaces reports whether the layer gives a top-level var a value that does not depend on what it was before.
func (l *layer) replaces(key string) bool {
	d := l.values.Get(key)
	switch {
	case d == nil || l.pairs:
		return false
	case d.Kind == tree.Map:
		return l.rule.Overwrite
	}
	return d.Kind != tree.List || !l.rule.Lists
}

var layerKeys = []string{"values", "strategy", "merge_lists"}

func isLayerKey(d *tree.Node) bool { return slices.Contains(layerKeys, d.Key) }

func decodeLayer(dec *yamlfile.Decoder, d *tree.Node) *layer {
	for _, item := range dec.Map(d) {
		if !isLayerKey(item) {
			dec.Fail(item, "unknown key %q; a layer has values, strategy and merge_lists, and its data goes under values", item.Key)
		}
	}
	l := plainLayer(dec, d.Get("values"))
	// Salt's aggregate differs from overwrite only for tagged data, which roster does not read.
	strategy := dec.Choice(d.Get("strategy"), "recurse", "smart", "overwrite", "aggregate", "list")
	l.pairs = strategy == "list"
	l.rule = tree.MergeRule{Overwrite: l.pairs || strategy == "overwrite" || strategy == "aggregate", Lists: dec.Bool(d.Get("merge_lists"))}
	return l
}

// decodeEntry reads an entry of a source's file. One with none of a layer's keys is the values themselves.
func decodeEntry(dec *yamlfile.Decoder, d *tree.Node) *layer {
	if slices.ContainsFunc(dec.Map(d), isLayerKey) {
		return decodeLayer(dec, d)
	}
	// A top-level key such as "values" is almost surely a mistake: here it would be
	// taken for a value of the fact, and would match no host.
	if isLayerKey(d) && len(d.Items) > 0 {
		dec.Fail(d, `this file's keys are the values of a fact; put %s under one of them, or under "*"`, d.Key)
	}
	return plainLayer(dec, d)
}

func plainLayer(dec *yamlfile.Decoder, values *tree.Node) *layer {
	if len(dec.Map(values)) == 0 {
		return new(layer)
	}
	return &layer{values: values}
}

func readLayer(path string) (*layer, error) {
	d, err := yamlfile.LoadByExtension(path)
	dec := yamlfile.Decoder{Err: err}
	l := decodeLayer(&dec, d)
	return l, dec.Err
}

// fileLayers appends the layer in the file of that name, if dir has one.
func (s *Store) fileLayers(layers []*layer, dir, name string) ([]*layer, error) {
	path, err := s.findFile(dir, name)
	if path == "" {
		return layers, err
	}
	l, err := s.layers.Get(path, func() (*layer, error) { return readLayer(path) })
	return append(layers, l), err
}

// findFile returns the YAML or JSON file of a name, or "".
func (s *Store) findFile(dir, name string) (string, error) {
	return s.folders.FindOne(dir, name, ".yaml", ".yml", ".json")
}
