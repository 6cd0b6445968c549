package target

import (
	"net/netip"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
)

// An indexKey is a piece of text that a subject must have for a target to select it. For example, "web-*" selects
// only subjects whose name has the prefix "web-". An [Index] stores each target under its keys.
type indexKey struct {
	field field
	mode  matchMode
	text  string
}

// A field is the part of a subject in which a key's text must occur.
type field struct {
	kind fieldKind
	name string // a fact's name, or a grain's path joined by colons
}

type fieldKind uint8

const (
	literalField fieldKind = iota // the literal names that refer to the subject, such as its id
	nameField                     // the forms of its name that a glob or a regular expression may match
	factField
	grainField
	groupField
	addressField
)

// A matchMode says where in a value the text of a key must occur.
type matchMode uint8

const (
	matchExact matchMode = iota
	matchPrefix
	matchSuffix
	matchSubstring
)

// A keyCost rates a key. The more targets share a key, the less it narrows a search, and the higher its cost.
type keyCost func(indexKey) int

// indexKeys returns a list of keys such that every subject that e selects has at least one of them. It returns nil if
// there is no such list, as for "not web". Where several lists would do, it returns the cheapest.
func indexKeys(e expr, cost keyCost) []indexKey {
	operandKeys := func(operand expr) []indexKey { return indexKeys(operand, cost) }
	switch e := e.(type) {
	case allOf:
		return cheapest(keysOfEach(e, operandKeys), cost)
	case anyOf:
		return union(keysOfEach(e, operandKeys))
	case group:
		return singleKey(field{kind: groupField}, matchExact, string(e))
	case *nameList:
		return e.indexKeys(cost)
	case nameRegexp:
		return singleKey(field{kind: nameField}, matchPrefix, e.prefix)
	case subnet:
		prefix := netip.Prefix(e)
		wholeBytes := prefix.Addr().AsSlice()[:prefix.Bits()/8]
		return singleKey(field{kind: addressField}, matchPrefix, string(wholeBytes))
	case fact:
		return e.indexKeys(cost)
	case grain:
		return union(keysOfEach(e, func(split grainSplit) []indexKey { return split.indexKeys(cost) }))
	}
	return nil
}

func (e *nameList) indexKeys(cost keyCost) []indexKey {
	lists := keysOfEach(e.globs, func(g glob.Glob) []indexKey { return globKeys(g, field{kind: nameField}, cost) })
	for word := range e.literals.all {
		lists = append(lists, singleKey(field{kind: literalField}, matchExact, word))
	}
	return union(lists)
}

func (e fact) indexKeys(cost keyCost) []indexKey {
	values := field{kind: factField, name: e.name}
	if e.negated {
		return anyValueKey(values)
	}
	return union(keysOfEach(e.globs, func(g glob.Glob) []indexKey {
		if e.isNamePattern(g) {
			return globKeys(g, field{kind: nameField}, cost)
		}
		return globKeys(g, values, cost)
	}))
}

func (s grainSplit) indexKeys(cost keyCost) []indexKey {
	if s.pattern != nil {
		return nil
	}
	return globKeys(s.glob, field{kind: grainField, name: strings.Join(s.path, ":")}, cost)
}

// globKeys returns the key for the cheapest piece of literal text in a glob. For "prod-*-db", that is either the
// prefix "prod-" or the suffix "-db".
func globKeys(g glob.Glob, f field, cost keyCost) []indexKey {
	if g.IsLiteral() {
		return singleKey(f, matchExact, g.String())
	}
	parts := g.LiteralParts()
	var choices [][]indexKey
	for i, text := range parts {
		if text == "" {
			continue
		}
		switch i {
		case 0:
			choices = append(choices, singleKey(f, matchPrefix, text))
		case len(parts) - 1:
			choices = append(choices, singleKey(f, matchSuffix, text))
		default:
			choices = append(choices, singleKey(f, matchSubstring, text))
		}
	}
	if choices == nil {
		return anyValueKey(f)
	}
	return cheapest(choices, cost)
}

func singleKey(f field, mode matchMode, text string) []indexKey {
	return []indexKey{{field: f, mode: mode, text: text}}
}

// anyValueKey returns the key that a subject has if it has any value in the field.
func anyValueKey(f field) []indexKey { return singleKey(f, matchPrefix, "") }

func keysOfEach[T any](items []T, keysOf func(T) []indexKey) [][]indexKey {
	lists := make([][]indexKey, len(items))
	for i, item := range items {
		lists[i] = keysOf(item)
	}
	return lists
}

// cheapest combines the keys of conditions that must all hold. The keys of any one condition are enough, so it returns
// the list with the lowest total cost.
func cheapest(lists [][]indexKey, cost keyCost) []indexKey {
	var best []indexKey
	bestCost := 0
	for _, keys := range lists {
		if keys == nil {
			continue
		}
		total := 0
		for _, key := range keys {
			total += cost(key)
		}
		if best == nil || total < bestCost {
			best = keys
			bestCost = total
		}
	}
	return best
}

// union combines the keys of conditions of which any one may hold. If one condition has no keys, a subject can match
// without having any key, so the result is nil.
func union(lists [][]indexKey) []indexKey {
	var all []indexKey
	for _, keys := range lists {
		if keys == nil {
			return nil
		}
		all = append(all, keys...)
	}
	return all
}
