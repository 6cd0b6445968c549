package target

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
)

// A valueTest is a term seen as a glob on some values of a subject. That is the form in which its spelling is checked.
type valueTest struct {
	// field names the values, as "name" or "tag.Env" does.
	field  string
	values func(Subject) []string
	glob   string
	// prefix is how a term on that field starts, as in "tag.Env=".
	prefix string
	// ignoresCase is set for a grain, whose values match in any case.
	ignoresCase bool
	// pattern is set for a P@ term. Its glob then holds only the text that the pattern starts with.
	pattern *regexp.Regexp
}

// valueTest reports false for a term with no spelling to check, such as a subnet or an age.
func (t Term) valueTest() (valueTest, bool) {
	switch e := t.e.(type) {
	case *names:
		return valueTest{field: "name", values: nameValues, glob: e.words[0]}, true
	case nameRegexp:
		return valueTest{field: "name", values: nameValues, glob: glob.Escape(e.prefix) + "*"}, e.prefix != ""
	case group:
		return valueTest{field: "@", values: Subject.GroupNames, glob: string(e), prefix: "@"}, true
	case fact:
		return factTest(e.name, e.globs[0].String()), true
	case grain:
		return e.valueTest(), true
	}
	return valueTest{}, false
}

func nameValues(s Subject) []string { return slices.Compact(append(s.Fact("name"), s.ShownName())) }

func factTest(name, glob string) valueTest {
	values := func(s Subject) []string { return s.Fact(name) }
	return valueTest{field: name, values: values, glob: glob, prefix: quoteIfNeeded(name) + "="}
}

// valueTest reads the grain by its longest path, so that only the text after the last colon is the value.
func (e grain) valueTest() valueTest {
	r := e[len(e)-1]
	glob := r.value
	if r.pattern != nil {
		glob = leadingText.FindString(r.value) + "*"
	}
	path := strings.Join(r.path, ":")
	test := valueTest{field: "G@" + path, glob: glob, prefix: "G@" + quoteIfNeeded(path) + ":"}
	test.values = func(s Subject) []string { return s.Grain(r.path) }
	if key, isTag := strings.CutPrefix(strings.TrimPrefix(path, "cloud:"), "tags:"); isTag {
		test = factTest("tag."+key, glob)
	}
	test.ignoresCase = true
	test.pattern = r.pattern
	return test
}

// leadingText finds the plain text at the start of a regular expression.
var leadingText = regexp.MustCompile(`^[\w-]*`)

func (v valueTest) isTag() bool { return strings.HasPrefix(v.field, "tag.") }

// with returns the term that looks for another glob in the same field.
func (v valueTest) with(glob string) string { return v.prefix + quoteIfNeeded(glob) }

// matcher returns the test of one value.
func (v valueTest) matcher(anyCase bool) func(value string) bool {
	if v.pattern != nil {
		return v.pattern.MatchString
	}
	fold := func(s string) string { return s }
	if anyCase || v.ignoresCase {
		fold = strings.ToLower
	}
	g, _ := glob.New(fold(v.glob)) // the parser has checked it
	return func(value string) bool { return g.Match(fold(value)) }
}
