package target

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
)

// An Index tests a subject against many targets, at a cost that grows with the
// targets that nearly match and not with all of them. It is safe for concurrent use.
type Index struct {
	targets []*Target
	filed   filing
	// facts and others are the fields that clues are about.
	facts, others []field
	// literals are the texts of the clues about literal names.
	literals Words
}

// NewIndex returns an index of the targets.
func NewIndex(targets []*Target) *Index {
	x := &Index{targets: targets}
	x.filed = file(len(targets), func(i int, cost func(clue) int) []clue { return cluesOf(targets[i].root, cost) })
	for f := range x.filed.drawers {
		if f.kind == factField {
			x.facts = append(x.facts, f)
		} else {
			x.others = append(x.others, f)
		}
	}
	for _, d := range x.filed.drawers[field{kind: literalField}] {
		for word := range d.byText {
			x.literals.Add(word)
		}
	}
	return x
}

// Matching returns the positions of the targets that select s, in ascending order.
func (x *Index) Matching(s Subject) []int {
	if len(x.targets) == 0 {
		return nil
	}
	candidates := x.filed.candidates(x.fields(s), func(f field) []string { return x.values(f, s) })
	return slices.DeleteFunc(candidates, func(i int) bool { return !x.targets[i].Match(s) })
}

// fields returns the fields of s to look at. Where each target is about a tag
// of its own, it is quicker to go by the few tags that the subject has.
func (x *Index) fields(s Subject) []field {
	const aboutAsManyAsASubjectHas = 32
	if len(x.facts) <= aboutAsManyAsASubjectHas {
		return slices.Concat(x.others, x.facts)
	}
	fields := slices.Clone(x.others)
	for _, name := range s.FactNames() {
		fields = append(fields, field{factField, name})
	}
	return fields
}

// values returns a field of s in the form that clues have.
func (x *Index) values(f field, s Subject) (values []string) {
	switch f.kind {
	case literalField:
		return x.literals.Meaning(s)
	case nameField:
		return nameForms(s)
	case factField:
		return s.Fact(f.key)
	case groupField:
		return s.GroupNames()
	case grainField:
		for _, value := range s.Grain(strings.Split(f.key, ":")) {
			values = append(values, strings.ToLower(value))
		}
	case addressField:
		for _, address := range s.Addresses() {
			if ip, err := netip.ParseAddr(address); err == nil {
				values = append(values, string(ip.AsSlice()))
			}
		}
	}
	return values
}

// A GlobIndex is like an [Index], for globs that are matched against plain text.
type GlobIndex struct {
	globs []glob.Glob
	filed filing
}

// NewGlobIndex returns an index of the globs.
func NewGlobIndex(globs []glob.Glob) *GlobIndex {
	return &GlobIndex{globs, file(len(globs), func(i int, cost func(clue) int) []clue { return globClues(globs[i], field{}, cost) })}
}

// Matching returns the positions of the globs that match value, in ascending order.
func (x *GlobIndex) Matching(value string) []int {
	candidates := x.filed.candidates([]field{{}}, func(field) []string { return []string{value} })
	return slices.DeleteFunc(candidates, func(i int) bool { return !x.globs[i].Match(value) })
}
