package target

import (
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/glob"
)

// Bounds returns names and globs that together select everything that t selects, and possibly more. For
// "web-* and zone=a" it returns "web-*". It returns nil if names do not limit the target, as in "web-* or zone=a".
func (t *Target) Bounds() []string { return bounds(t.root) }

func bounds(e expr) []string {
	switch e := e.(type) {
	case *nameList:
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

// FactBounds returns the exact values that t requires, by fact name. Every subject that t selects has one of the listed
// values for each fact. For "zone={a,b} and web-*" it returns the values a and b for the fact zone.
func (t *Target) FactBounds(groups Groups) map[string][]string {
	b := factBounder{groups: groups, groupBounds: map[group]map[string][]string{}}
	return b.bounds(t.root)
}

// A factBounder computes [Target.FactBounds].
type factBounder struct {
	groups Groups
	// groupBounds caches the result for each group, because many terms may refer to the same group.
	groupBounds map[group]map[string][]string
}

func (b factBounder) bounds(e expr) map[string][]string {
	switch e := e.(type) {
	case fact:
		return e.bounds()
	case group:
		if _, cached := b.groupBounds[e]; !cached {
			if definition := b.groups(string(e)); definition != nil {
				b.groupBounds[e] = b.bounds(definition.root)
			}
		}
		return b.groupBounds[e]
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

// common returns the facts that every operand requires, each with the values that any operand allows.
func (b factBounder) common(operands anyOf) map[string][]string {
	common := maps.Clone(b.bounds(operands[0]))
	for _, operand := range operands[1:] {
		next := b.bounds(operand)
		for name, values := range common {
			if next[name] == nil {
				delete(common, name)
			} else {
				merged := slices.Concat(values, next[name])
				slices.Sort(merged)
				common[name] = slices.Compact(merged)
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
