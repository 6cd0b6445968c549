package format

import (
	"maps"
	"slices"
	"strconv"

	"github.com/cloudroster/roster/roster"
)

// A tree is a map under construction. Its setters leave out what is unset.
type tree struct {
	roster.Data
	slab []roster.Data // holds the items in one allocation; one for each would be most of the cost of a large roster
}

// newTree returns a map with room for about that many items.
func newTree(room int) *tree {
	return &tree{roster.Data{Kind: roster.Map, Items: make([]*roster.Data, 0, room)}, make([]roster.Data, 0, room)}
}

func (t *tree) put(key string, d roster.Data) {
	d.Key = key
	t.slab = append(t.slab, d)
	t.Items = append(t.Items, &t.slab[len(t.slab)-1])
}

func (t *tree) text(key, value string) {
	if value != "" {
		t.put(key, roster.Data{Kind: roster.String, Text: value})
	}
}

func (t *tree) number(key string, n int) {
	if n != 0 {
		t.put(key, roster.Data{Kind: roster.Number, Text: strconv.Itoa(n)})
	}
}

func (t *tree) flag(key string, b *bool) {
	if b != nil {
		t.put(key, roster.Data{Kind: roster.Bool, Text: strconv.FormatBool(*b)})
	}
}

func (t *tree) list(key string, values []string) {
	list := roster.Data{Kind: roster.List}
	for _, value := range values {
		list.Items = append(list.Items, &roster.Data{Kind: roster.String, Text: value})
	}
	if len(values) > 0 {
		t.put(key, list)
	}
}

func (t *tree) child(key string, c *tree) {
	if len(c.Items) > 0 {
		t.put(key, c.Data)
	}
}

// factsTree returns an instance's facts, as every format keeps them under "cloud".
func factsTree(h *roster.Host) *tree {
	if h.Instance == nil {
		return newTree(0)
	}
	facts := newTree(20)
	facts.text("name", h.BareName)
	facts.text("provider", h.Source.Provider)
	facts.list("profile", h.Profiles)
	for name, value := range roster.InstanceFacts(h.Instance) {
		facts.text(name, *value)
	}
	tags := newTree(len(h.Instance.Tags))
	for _, key := range slices.Sorted(maps.Keys(h.Instance.Tags)) {
		tags.put(key, roster.Data{Kind: roster.String, Text: h.Instance.Tags[key]})
	}
	facts.child("tags", tags)
	return facts
}
