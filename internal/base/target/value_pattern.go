package target

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
)

// A valuePattern restates a term as a glob on one field of a subject. With every kind of term in this one form,
// a [Vocabulary] can check the spelling of all of them in the same way.
type valuePattern struct {
	// field identifies the values that the glob applies to, such as "name" or "tag.Env".
	field string
	// values returns a subject's values of the field.
	values func(Subject) []string
	glob   string
	// termPrefix is the text that a term on the field starts with, such as "tag.Env=".
	termPrefix string
	// ignoresCase is set for a grain, because grains match case-insensitively.
	ignoresCase bool
	// regexp is set for a P@ term. The glob is then only the literal prefix of the expression, followed by "*".
	regexp *regexp.Regexp
}

// valuePattern converts the term. It reports false for a term with no spelling to check, such as a subnet or an age.
func (t Term) valuePattern() (valuePattern, bool) {
	switch e := t.expr.(type) {
	case *nameList:
		return namePattern(e.words[0]), true
	case nameRegexp:
		return namePattern(glob.Escape(e.prefix) + "*"), e.prefix != ""
	case group:
		return valuePattern{field: "@", values: Subject.GroupNames, glob: string(e), termPrefix: "@"}, true
	case fact:
		return factPattern(e.name, e.globs[0].String()), true
	case grain:
		return e.valuePattern(), true
	}
	return valuePattern{}, false
}

func namePattern(globText string) valuePattern {
	return valuePattern{
		field:  "name",
		values: func(s Subject) []string { return slices.Compact(append(s.Fact("name"), s.ShownName())) },
		glob:   globText,
	}
}

func factPattern(name, globText string) valuePattern {
	return valuePattern{
		field:      name,
		values:     func(s Subject) []string { return s.Fact(name) },
		glob:       globText,
		termPrefix: quoteIfNeeded(name) + "=",
	}
}

// valuePattern uses the grain's longest path, so only the text after the last colon is the value. A grain that stands
// for a tag, such as G@tags:Env:prod, is checked as the fact tag.Env.
func (e grain) valuePattern() valuePattern {
	split := e[len(e)-1]
	globText := split.value
	if split.pattern != nil {
		globText = leadingText.FindString(split.value) + "*"
	}
	path := strings.Join(split.path, ":")
	p := valuePattern{
		field:      "G@" + path,
		values:     func(s Subject) []string { return s.Grain(split.path) },
		glob:       globText,
		termPrefix: "G@" + quoteIfNeeded(path) + ":",
	}
	if key, isTag := strings.CutPrefix(strings.TrimPrefix(path, "cloud:"), "tags:"); isTag {
		p = factPattern("tag."+key, globText)
	}
	p.ignoresCase = true
	p.regexp = split.pattern
	return p
}

// leadingText matches the literal text at the start of a regular expression.
var leadingText = regexp.MustCompile(`^[\w-]*`)

func (p valuePattern) isTag() bool { return strings.HasPrefix(p.field, "tag.") }

// termFor returns the text of a term that applies another glob to the same field.
func (p valuePattern) termFor(globText string) string { return p.termPrefix + quoteIfNeeded(globText) }

// matcher returns a function that reports whether a value matches the pattern.
func (p valuePattern) matcher() func(value string) bool {
	if p.regexp != nil {
		return p.regexp.MatchString
	}
	normalize := func(s string) string { return s }
	if p.ignoresCase {
		normalize = strings.ToLower
	}
	g, _ := glob.New(normalize(p.glob)) // the parser has checked the glob
	return func(value string) bool { return g.Match(normalize(value)) }
}

// ignoringCase returns a copy of the pattern that matches case-insensitively.
func (p valuePattern) ignoringCase() valuePattern {
	p.ignoresCase = true
	return p
}
