package target

import (
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/glob"
)

// Bounds returns names and globs such that t selects nothing that none of them
// selects, or nil if it is not bounded by names.
func (t *Target) Bounds() []string { return bounds(t.root) }

func bounds(e expr) []string {
	switch e := e.(type) {
	case *names:
		return e.words
	case allOf:
		for _, operand := range e {
			if words := bounds(operand); words != nil {
				return words
			}
		}
	case anyOf:
		var all []string
		for _, operand := range e {
			words := bounds(operand)
			if words == nil {
				return nil
			}
			all = append(all, words...)
		}
		return all
	}
	return nil
}

// FactBounds returns facts and their values, such that all that t selects has one of the values of every fact.
func (t *Target) FactBounds(groups Groups) map[string][]string {
	return factBounder{groups, map[group]map[string][]string{}}.bounds(t.root)
}

type factBounder struct {
	groups  Groups
	ofGroup map[group]map[string][]string
}

func (b factBounder) bounds(e expr) map[string][]string {
	switch e := e.(type) {
	case fact:
		return e.bounds()
	case group:
		if _, known := b.ofGroup[e]; !known && b.groups(string(e)) != nil {
			b.ofGroup[e] = b.bounds(b.groups(string(e)).root)
		}
		return b.ofGroup[e]
	case allOf:
		all := map[string][]string{}
		for _, operand := range e {
			maps.Copy(all, b.bounds(operand))
		}
		return all
	case anyOf:
		return b.common(e)
	}
	return nil
}

// common returns the facts that bound every operand.
func (b factBounder) common(operands anyOf) map[string][]string {
	common := maps.Clone(b.bounds(operands[0]))
	for _, operand := range operands[1:] {
		next := b.bounds(operand)
		for name, values := range common {
			if next[name] == nil {
				delete(common, name)
			} else {
				common[name] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(values, next[name]))))
			}
		}
	}
	return common
}

func (e fact) bounds() map[string][]string {
	var values []string
	for _, g := range e.globs {
		if e.negated || glob.HasWildcard(g.String()) {
			return nil
		}
		values = append(values, g.String())
	}
	return map[string][]string{e.name: values}
}
