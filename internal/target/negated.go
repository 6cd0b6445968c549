package target

import (
	"slices"
	"strings"
)

// Groups returns the target that defines a group, or nil for a group that has none.
// No group may lead back to itself.
type Groups func(name string) *Target

// LazyGroups parses each group when it is first asked for. Written returns a group's target, or "" if it has none. It is not safe for concurrent use.
func LazyGroups(written func(name string) string) Groups {
	parsed := map[string]*Target{}
	return func(name string) *Target {
		if _, done := parsed[name]; !done {
			t, err := Parse(written(name))
			if err != nil { // a config's groups have been checked, so there is none of this name
				t = nil
			}
			parsed[name] = t
		}
		return parsed[name]
	}
}

// A Key is a fact, a grain or a group with no target of its own, that a target tests.
type Key struct {
	// Name is a fact's name, "the grain" and its path, or "the group" and its name.
	Name  string
	Group string
	// Grain is the start of a grain's path.
	Grain string
	// In reports whether a subject has the key, with any value.
	In func(Subject) bool
}

// NegatedKeys returns the keys that stand under "not" or "!=", in t or in the groups
// that it names. A mistyped one does not just select nothing: it can select everything.
func (t *Target) NegatedKeys(groups Groups) []Key {
	w := keyWalk{groups: groups, entered: map[groupUse]bool{}, named: map[string]bool{}}
	w.visit(t.root, false)
	return w.keys
}

type keyWalk struct {
	groups  Groups
	entered map[groupUse]bool
	named   map[string]bool
	keys    []Key
}

type groupUse struct {
	group
	negated bool
}

func (w *keyWalk) visit(e expr, negated bool) {
	switch e := e.(type) {
	case allOf:
		w.visitAll(e, negated)
	case anyOf:
		w.visitAll(e, negated)
	case not:
		w.visit(e.expr, true)
	case group:
		t, use := w.groups(string(e)), groupUse{e, negated}
		if t != nil && !w.entered[use] {
			w.entered[use] = true
			w.visit(t.root, negated)
		}
		if t == nil && negated {
			w.add(Key{Name: "the group " + string(e), Group: string(e), In: e.match})
		}
	case fact:
		if negated || e.negated {
			w.add(Key{Name: e.name, In: func(s Subject) bool { return len(s.Fact(e.name)) > 0 }})
		}
	case age:
		w.visit(fact{name: launchFact}, negated)
	case grain:
		if negated {
			w.add(Key{Name: "the grain " + strings.Join(e[len(e)-1].path, ":"), Grain: e[0].path[0], In: e.presentIn})
		}
	}
}

func (w *keyWalk) visitAll(operands []expr, negated bool) {
	for _, operand := range operands {
		w.visit(operand, negated)
	}
}

func (w *keyWalk) add(k Key) {
	if !w.named[k.Name] {
		w.named[k.Name] = true
		w.keys = append(w.keys, k)
	}
}

// presentIn reports whether s has the grain. G@a:b:c may also test the grain
// "a" for the value "b:c". That reading counts only if some value of "a" does hold a colon.
func (e grain) presentIn(s Subject) bool {
	last := len(e) - 1
	hasColon := func(value string) bool { return strings.Contains(value, ":") }
	return len(s.Grain(e[last].path)) > 0 ||
		slices.ContainsFunc(e[:last], func(r reading) bool { return slices.ContainsFunc(s.Grain(r.path), hasColon) })
}
