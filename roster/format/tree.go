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
	slab []roster.Data // holds the items
}

// An arena lends memory to one host's trees, and then to the next host's.
// Allocating them afresh would be most of the cost of writing a large roster.
type arena struct {
	items    [128]roster.Data
	pointers [128]*roster.Data
	used     int
}

// reset takes the memory back. No tree from before may be used again.
func (a *arena) reset() { a.used = 0 }

// newTree returns a map with room for about that many items.
func (a *arena) newTree(room int) *tree {
	start := a.used
	a.used = min(start+room, len(a.items))
	// With their capacity limited, the slices move elsewhere if they grow past their room.
	return &tree{roster.Data{Kind: roster.Map, Items: a.pointers[start:start:a.used]}, a.items[start:start:a.used]}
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

func everyFact(string) bool { return true }

// factsTree returns an instance's tags and the wanted facts, as every format keeps them under "cloud".
func (a *arena) factsTree(h *roster.Host, wanted func(fact string) bool) *tree {
	if h.Instance == nil {
		return a.newTree(0)
	}
	facts := a.newTree(30)
	facts.text("name", h.BareName)
	facts.text("provider", h.Source.Provider)
	facts.list("profile", h.Profiles)
	for name, value := range roster.InstanceFacts(h.Instance) {
		if wanted(name) {
			facts.text(name, *value)
		}
	}
	for name, values := range roster.InstanceLists(h.Instance) {
		if wanted(name) {
			facts.list(name, *values)
		}
	}
	tags := a.newTree(len(h.Instance.Tags))
	for _, key := range slices.Sorted(maps.Keys(h.Instance.Tags)) {
		tags.put(key, roster.Data{Kind: roster.String, Text: h.Instance.Tags[key]})
	}
	facts.child("tags", tags)
	return facts
}
