package target

import (
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/spelling"
)

// A Vocabulary holds the names, tags and values that some subjects have.
// It finds what a term was meant to be. It is not safe for concurrent use.
type Vocabulary struct {
	subjects []Subject
	// Each of these is filled when it is first needed.
	tags   []string
	values map[string][]string
	shapes map[string][][]string
}

// NewVocabulary returns the vocabulary of some subjects.
func NewVocabulary(subjects []Subject) *Vocabulary {
	return &Vocabulary{subjects: subjects, values: map[string][]string{}, shapes: map[string][][]string{}}
}

// tagFacts returns every "tag.KEY" in use, in order.
func (v *Vocabulary) tagFacts() []string {
	if v.tags == nil {
		names := v.valuesOf(valueTest{field: "fact names", values: Subject.FactNames})
		v.tags = slices.DeleteFunc(
			append([]string{}, names...),
			func(name string) bool { return !strings.HasPrefix(name, "tag.") },
		)
	}
	return v.tags
}

// valuesOf returns the distinct values of a field, in order.
func (v *Vocabulary) valuesOf(test valueTest) []string {
	values, known := v.values[test.field]
	if !known {
		set := map[string]bool{}
		for _, s := range v.subjects {
			for _, value := range test.values(s) {
				set[value] = true
			}
		}
		values = slices.Sorted(maps.Keys(set))
		v.values[test.field] = values
	}
	return values
}

// shapesOf groups the values of a field by their spelling.Shape. A fleet of thousands has few shapes.
func (v *Vocabulary) shapesOf(test valueTest) [][]string {
	if _, known := v.shapes[test.field]; !known {
		byShape := map[string][]string{}
		for _, value := range v.valuesOf(test) {
			shape := spelling.Shape(value)
			byShape[shape] = append(byShape[shape], value)
		}
		v.shapes[test.field] = nil
		for _, shape := range slices.Sorted(maps.Keys(byShape)) {
			v.shapes[test.field] = append(v.shapes[test.field], byShape[shape])
		}
	}
	return v.shapes[test.field]
}

// Corrections returns the terms that t looks like a typo of, the nearest first.
// Call it for a term that matches no subject. The result is empty if t looks correctly spelled.
func (v *Vocabulary) Corrections(t Term) []string {
	test, ok := t.valueTest()
	if !ok {
		return nil
	}
	globs := v.correctGlobs(test)
	spelling.SortByDistance(test.glob, globs)
	var corrections []string
	for _, pattern := range slices.Compact(globs) {
		corrections = append(corrections, test.with(pattern))
	}
	if test.isTag() {
		withOtherKeys := v.correctKeys(test)
		spelling.SortByDistance(t.String(), withOtherKeys)
		corrections = append(corrections, withOtherKeys...)
	}
	return corrections
}

func (v *Vocabulary) correctGlobs(test valueTest) (globs []string) {
	for _, values := range v.shapesOf(test) {
		if glob.HasWildcard(test.glob) {
			globs = append(globs, glob.Corrections(test.glob, values[0])...)
			continue
		}
		// Within one shape, only a difference of case can be a typo where the first value is none.
		if spelling.IsTypo(test.glob, values[0]) || spelling.Shape(test.glob) == spelling.Shape(values[0]) {
			if nearest, _ := spelling.Nearest(test.glob, values); spelling.IsTypo(test.glob, nearest) {
				globs = append(globs, nearest)
			}
		}
	}
	return globs
}

// correctKeys looks for a tag with a similar key. If the key as typed exists, the other key must also have the value.
func (v *Vocabulary) correctKeys(test valueTest) (terms []string) {
	keyExists := len(v.valuesOf(test)) > 0
	matches := test.matcher(false)
	for _, name := range v.tagFacts() {
		if !spelling.IsTypo(strings.TrimPrefix(test.field, "tag."), strings.TrimPrefix(name, "tag.")) {
			continue
		}
		other := factTest(name, test.glob)
		if !keyExists || slices.ContainsFunc(v.valuesOf(other), matches) {
			terms = append(terms, other.with(test.glob))
		}
	}
	return terms
}

// Nearest returns the term in the vocabulary that is closest to t, or "" if none is close.
// It is looser than Corrections, and is for a suggestion only.
func (v *Vocabulary) Nearest(t Term) string {
	test, ok := t.valueTest()
	if !ok {
		return ""
	}
	best, distance := spelling.Nearest(test.glob, v.valuesOf(test))
	if best == "" || distance > max(len(test.glob)/3, 1) {
		return ""
	}
	return test.with(best)
}

// OtherCases returns a term for each tag in use that t would match if it ignored
// letter case, and does not match as written.
func (v *Vocabulary) OtherCases(t Term) (terms []Term) {
	test, ok := t.valueTest()
	if !ok || !test.isTag() {
		return nil
	}
	exact := test.matcher(false)
	loose := test.matcher(true)
	for _, name := range v.tagFacts() {
		if !strings.EqualFold(name, test.field) {
			continue
		}
		for _, value := range v.valuesOf(factTest(name, "")) {
			if loose(value) && (name != test.field || !exact(value)) {
				terms = append(terms, factTerm(name, glob.Escape(value)))
			}
		}
	}
	return terms
}
