package target

import (
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/spelling"
)

// A Vocabulary holds the names, tags and values that a set of subjects have, and uses them to suggest corrections for
// a mistyped term. It is not safe for concurrent use.
type Vocabulary struct {
	subjects []Subject
	// The rest are caches, filled on first use.
	tags   []string
	values map[string][]string   // by field
	shapes map[string][][]string // by field
}

// NewVocabulary returns the vocabulary of some subjects.
func NewVocabulary(subjects []Subject) *Vocabulary {
	return &Vocabulary{subjects: subjects, values: map[string][]string{}, shapes: map[string][][]string{}}
}

// tagFacts returns every "tag.KEY" in use, in order.
func (v *Vocabulary) tagFacts() []string {
	if v.tags == nil {
		names := v.valuesOf(valuePattern{field: "fact names", values: Subject.FactNames})
		v.tags = []string{} // not nil, so that an empty result is cached too
		for _, name := range names {
			if strings.HasPrefix(name, "tag.") {
				v.tags = append(v.tags, name)
			}
		}
	}
	return v.tags
}

// valuesOf returns the distinct values of a field, in order.
func (v *Vocabulary) valuesOf(pattern valuePattern) []string {
	values, known := v.values[pattern.field]
	if !known {
		set := map[string]bool{}
		for _, s := range v.subjects {
			for _, value := range pattern.values(s) {
				set[value] = true
			}
		}
		values = slices.Sorted(maps.Keys(set))
		v.values[pattern.field] = values
	}
	return values
}

// shapesOf groups the values of a field by [spelling.Shape], which ignores case and numbers. A fleet of thousands of
// hosts has few shapes, so checking one value of each shape is much faster than checking them all.
func (v *Vocabulary) shapesOf(pattern valuePattern) [][]string {
	if _, known := v.shapes[pattern.field]; !known {
		byShape := map[string][]string{}
		for _, value := range v.valuesOf(pattern) {
			shape := spelling.Shape(value)
			byShape[shape] = append(byShape[shape], value)
		}
		v.shapes[pattern.field] = nil
		for _, shape := range slices.Sorted(maps.Keys(byShape)) {
			v.shapes[pattern.field] = append(v.shapes[pattern.field], byShape[shape])
		}
	}
	return v.shapes[pattern.field]
}

// Corrections returns the terms that t looks like a typo of, the nearest first.
// Call it for a term that matches no subject. The result is empty if t looks correctly spelled.
func (v *Vocabulary) Corrections(t Term) []string {
	pattern, ok := t.valuePattern()
	if !ok {
		return nil
	}
	globs := v.correctGlobs(pattern)
	spelling.SortByDistance(pattern.glob, globs)
	var corrections []string
	for _, corrected := range slices.Compact(globs) {
		corrections = append(corrections, pattern.termFor(corrected))
	}
	if pattern.isTag() {
		withOtherKeys := v.correctKeys(pattern)
		spelling.SortByDistance(t.String(), withOtherKeys)
		corrections = append(corrections, withOtherKeys...)
	}
	return corrections
}

// correctGlobs returns the globs that match some subject, and that differ from the pattern's glob only by a typo.
func (v *Vocabulary) correctGlobs(pattern valuePattern) (globs []string) {
	for _, values := range v.shapesOf(pattern) {
		if glob.HasWildcard(pattern.glob) {
			globs = append(globs, glob.Corrections(pattern.glob, values[0])...)
			continue
		}
		// The first value stands for its whole shape, with one exception: if the glob has the same shape, it may differ
		// from one of the other values only by case.
		if spelling.IsTypo(pattern.glob, values[0]) || spelling.Shape(pattern.glob) == spelling.Shape(values[0]) {
			if nearest, _ := spelling.Nearest(pattern.glob, values); spelling.IsTypo(pattern.glob, nearest) {
				globs = append(globs, nearest)
			}
		}
	}
	return globs
}

// correctKeys returns terms for the tags whose keys are similar to the pattern's, such as tag.Env for tag.Evn. If the
// key exists as it was typed, a similar key counts only if it has a value that the pattern matches.
func (v *Vocabulary) correctKeys(pattern valuePattern) (terms []string) {
	keyExists := len(v.valuesOf(pattern)) > 0
	matches := pattern.matcher()
	for _, name := range v.tagFacts() {
		if !spelling.IsTypo(strings.TrimPrefix(pattern.field, "tag."), strings.TrimPrefix(name, "tag.")) {
			continue
		}
		other := factPattern(name, pattern.glob)
		if !keyExists || slices.ContainsFunc(v.valuesOf(other), matches) {
			terms = append(terms, other.termFor(pattern.glob))
		}
	}
	return terms
}

// Nearest returns the term in the vocabulary that is closest to t, or "" if none is close.
// It is less strict than [Vocabulary.Corrections], so use it only for a suggestion, not as evidence of a typo.
func (v *Vocabulary) Nearest(t Term) string {
	pattern, ok := t.valuePattern()
	if !ok {
		return ""
	}
	best, distance := spelling.Nearest(pattern.glob, v.valuesOf(pattern))
	if best == "" || distance > max(len(pattern.glob)/3, 1) {
		return ""
	}
	return pattern.termFor(best)
}

// OtherCases returns a term for each tag in use that t would match if it ignored
// letter case, and does not match as written.
func (v *Vocabulary) OtherCases(t Term) (terms []Term) {
	pattern, ok := t.valuePattern()
	if !ok || !pattern.isTag() {
		return nil
	}
	matches := pattern.matcher()
	matchesAnyCase := pattern.ignoringCase().matcher()
	for _, name := range v.tagFacts() {
		if !strings.EqualFold(name, pattern.field) {
			continue
		}
		for _, value := range v.valuesOf(factPattern(name, "")) {
			matchesAsWritten := name == pattern.field && matches(value)
			if matchesAnyCase(value) && !matchesAsWritten {
				terms = append(terms, factTerm(name, glob.Escape(value)))
			}
		}
	}
	return terms
}
