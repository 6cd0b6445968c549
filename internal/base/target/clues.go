package target

import (
	"net/netip"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
)

// A clue is a piece of text that a subject must have for a target to select it.
// For "web-*" it is a name that starts with "web-". An [Index] files targets by their clues.
type clue struct {
	field
	place
	text string
}

// A field is the part of a subject that a clue is about.
type field struct {
	kind fieldKind
	key  string // a fact's name, or a grain's path joined by colons
}

type fieldKind uint8

const (
	literalField fieldKind = iota
	nameField
	factField
	grainField
	groupField
	addressField
)

// A place is where in a value the text of a clue stands.
type place uint8

const (
	whole place = iota
	atStart
	atEnd
	inside
)

// cluesOf returns clues of which every subject that e selects has at least one, or nil if
// there is no such list. Where there is a choice, it takes the list that costs the least.
func cluesOf(e expr, cost func(clue) int) []clue {
	switch e := e.(type) {
	case allOf:
		return cheapest(cost, each(e, func(operand expr) []clue { return cluesOf(operand, cost) }))
	case anyOf:
		return union(each(e, func(operand expr) []clue { return cluesOf(operand, cost) }))
	case group:
		return []clue{{field{kind: groupField}, whole, string(e)}}
	case *names:
		lists := each(e.globs, func(g glob.Glob) []clue { return globClues(g, field{kind: nameField}, cost) })
		for word := range e.literals.all {
			lists = append(lists, []clue{{field{kind: literalField}, whole, word}})
		}
		return union(lists)
	case nameRegexp:
		return []clue{{field{kind: nameField}, atStart, e.prefix}}
	case subnet:
		prefix := netip.Prefix(e)
		return []clue{{field{kind: addressField}, atStart, string(prefix.Addr().AsSlice()[:prefix.Bits()/8])}}
	case fact:
		if e.negated {
			return []clue{anyValue(field{factField, e.name})}
		}
		return union(each(e.globs, func(g glob.Glob) []clue {
			if e.isNamePattern(g) {
				return globClues(g, field{kind: nameField}, cost)
			}
			return globClues(g, field{factField, e.name}, cost)
		}))
	case grain:
		return union(each(e, func(r reading) []clue { return r.clues(cost) }))
	}
	return nil
}

func (r reading) clues(cost func(clue) int) []clue {
	if r.pattern != nil {
		return nil
	}
	return globClues(r.glob, field{grainField, strings.Join(r.path, ":")}, cost)
}

// clues chooses one of the stretches of plain text between the glob's wildcards.
func globClues(g glob.Glob, f field, cost func(clue) int) []clue {
	if g.IsLiteral() {
		return []clue{{f, whole, g.String()}}
	}
	stretches := g.LiteralParts()
	var choices [][]clue
	for i, text := range stretches {
		switch {
		case text == "":
		case i == 0:
			choices = append(choices, []clue{{f, atStart, text}})
		case i == len(stretches)-1:
			choices = append(choices, []clue{{f, atEnd, text}})
		default:
			choices = append(choices, []clue{{f, inside, text}})
		}
	}
	if choices == nil {
		return []clue{anyValue(f)}
	}
	return cheapest(cost, choices)
}

// anyValue is the clue that a subject has the field at all.
func anyValue(f field) clue { return clue{f, atStart, ""} }

func each[T any](items []T, cluesOf func(T) []clue) [][]clue {
	lists := make([][]clue, len(items))
	for i, item := range items {
		lists[i] = cluesOf(item)
	}
	return lists
}

// cheapest is for parts that must all match, so the clues of any one will do.
func cheapest(cost func(clue) int, lists [][]clue) (best []clue) {
	least := 0
	for _, clues := range lists {
		total := 0
		for _, c := range clues {
			total += cost(c)
		}
		if clues != nil && (best == nil || total < least) {
			best = clues
			least = total
		}
	}
	return best
}

// union is for parts of which any may match, so each must have clues.
func union(lists [][]clue) (all []clue) {
	for _, clues := range lists {
		if clues == nil {
			return nil
		}
		all = append(all, clues...)
	}
	return all
}
