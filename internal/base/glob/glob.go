// Package glob matches text against patterns such as "web-*". Targets, parameter files and
// the exclude keys of a provider all use this one dialect.
package glob

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Glob is a pattern with the same syntax as Salt's globs: '*' matches any text, including slashes, '?' matches any
// character, and [a-z] and [!a-z] are character classes. A glob also matches its own text, so "a[1]" matches "a[1]".
type Glob struct {
	text    string
	pattern *regexp.Regexp // nil for a literal, and for "*"
}

const globClass = `\[!?\]?[^\]]*\]`

var (
	globToken = regexp.MustCompile(`(?s)` + globClass + `|.`)
	wildcard  = regexp.MustCompile(globClass + `|[*?]`)
)

// New compiles a glob.
func New(s string) (Glob, error) {
	if !HasWildcard(s) || s == "*" {
		return Glob{text: s}, nil
	}
	isCaretClass := func(token string) bool { return strings.HasPrefix(token, "[^") }
	if slices.ContainsFunc(wildcard.FindAllString(s, -1), isCaretClass) {
		return Glob{}, fmt.Errorf("%q is ambiguous: write [!...] for any character but those, or put ^ last to match it", s)
	}
	pattern, err := regexp.Compile(`(?s)^` + globToken.ReplaceAllStringFunc(s, tokenToRegexp) + `$`)
	if err != nil {
		return Glob{}, fmt.Errorf("%q is not a valid glob; check its [ ]", s)
	}
	return Glob{text: s, pattern: pattern}, nil
}

// Literal returns a glob that matches only s. As an exception, a lone "*" matches everything.
func Literal(s string) Glob { return Glob{text: s} }

// String returns the glob as it was written.
func (g Glob) String() string { return g.text }

// IsLiteral reports whether the glob matches only its own text.
func (g Glob) IsLiteral() bool { return g.pattern == nil && g.text != "*" }

// LiteralParts returns the text before, between and after the wildcards.
func (g Glob) LiteralParts() []string { return wildcard.Split(g.text, -1) }

func tokenToRegexp(token string) string {
	switch {
	case token == "*":
		return ".*"
	case token == "?":
		return "."
	case token[0] != '[' || token == "[" || token == "[]" || token == "[!]":
		return regexp.QuoteMeta(token)
	}
	class, negated := strings.CutPrefix(token[1:len(token)-1], "!")
	if negated {
		return "[^" + regexp.QuoteMeta(class) + "]"
	}
	return "[" + regexp.QuoteMeta(class) + "]"
}

// HasWildcard reports whether s holds a wildcard.
func HasWildcard(s string) bool { return strings.ContainsAny(s, "*?[") }

// Match reports whether the glob matches the whole of s.
func (g Glob) Match(s string) bool {
	return s == g.text || g.text == "*" || g.pattern != nil && g.pattern.MatchString(s)
}

var wildcardEscaper = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// Escape returns a glob that matches s literally.
func Escape(s string) string { return wildcardEscaper.Replace(s) }

// LiteralStart returns the text before the first wildcard of a pattern.
func LiteralStart(pattern string) string {
	if at := strings.IndexAny(pattern, "*?["); at >= 0 {
		return pattern[:at]
	}
	return pattern
}

// LiteralStart returns the text before the first wildcard.
func (g Glob) LiteralStart() string { return LiteralStart(g.text) }
