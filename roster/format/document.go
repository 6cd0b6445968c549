package format

import (
	"maps"
	"slices"
	"strconv"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/roster"
)

// A document is a map under construction. Its setters leave out what is unset.
type document struct {
	tree.Node
	slab []tree.Node // holds the items
}

// An arena lends memory to one host's documents, and then to the next host's.
// Allocating them afresh would be most of the cost of writing a large roster.
type arena struct {
	items    [128]tree.Node
	pointers [128]*tree.Node
	used     int
}

// reset takes the memory back. No document from before may be used again.
func (a *arena) reset() { a.used = 0 }

// newDocument returns a map with room for about that many items.
func (a *arena) newDocument(room int) *document {
	start := a.used
	a.used = min(start+room, len(a.items))
	// With their capacity limited, the slices move elsewhere if they grow past their room.
	return &document{tree.Node{Kind: tree.Map, Items: a.pointers[start:start:a.used]}, a.items[start:start:a.used]}
}

func (t *document) put(key string, d tree.Node) {
	d.Key = key
	t.slab = append(t.slab, d)
	t.Items = append(t.Items, &t.slab[len(t.slab)-1])
}

func (t *document) text(key, value string) {
	if value != "" {
		t.put(key, tree.Node{Kind: tree.String, Text: value})
	}
}

func (t *document) number(key string, n int) {
	if n != 0 {
		t.put(key, tree.Node{Kind: tree.Number, Text: strconv.Itoa(n)})
	}
}

func (t *document) flag(key string, b *bool) {
	if b != nil {
		t.put(key, tree.Node{Kind: tree.Bool, Text: strconv.FormatBool(*b)})
	}
}

func (t *document) list(key string, values []string) {
	list := tree.Node{Kind: tree.List}
	for _, value := range values {
		list.Items = append(list.Items, &tree.Node{Kind: tree.String, Text: value})
	}
	if len(values) > 0 {
		t.put(key, list)
	}
}

func (t *document) child(key string, c *document) {
	if len(c.Items) > 0 {
		t.put(key, c.Node)
	}
}

func everyFact(string) bool { return true }

// factsTree returns an instance's tags and the wanted facts, as every format keeps them under "cloud".
func (a *arena) factsTree(h *roster.Host, wanted func(fact string) bool) *document {
	if h.Instance == nil {
		return a.newDocument(0)
	}
	facts := a.newDocument(30)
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
	tags := a.newDocument(len(h.Instance.Tags))
	for _, key := range slices.Sorted(maps.Keys(h.Instance.Tags)) {
		tags.put(key, tree.Node{Kind: tree.String, Text: h.Instance.Tags[key]})
	}
	facts.child("tags", tags)
	return facts
}
