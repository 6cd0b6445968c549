package target

import (
	"fmt"
	"regexp"
	"strings"
)

// A Glob matches as Salt's do: '*' is any text, slashes included, '?' is any
// character, and [a-z] and [!a-z] are classes. Its own spelling matches too.
type Glob struct {
	text    string
	pattern *regexp.Regexp // nil for a literal, and for "*"
}

const globClass = `\[!?\]?[^\]]*\]`

var (
	globToken = regexp.MustCompile(`(?s)` + globClass + `|.`)
	wildcard  = regexp.MustCompile(globClass + `|[*?]`)
)

// NewGlob compiles a glob.
func NewGlob(s string) (Glob, error) {
	if !IsGlob(s) || s == "*" {
		return Glob{text: s}, nil
	}
	pattern, err := regexp.Compile(`(?s)^` + globToken.ReplaceAllStringFunc(s, translate) + `$`)
	if err != nil {
		return Glob{}, fmt.Errorf("%q is not a valid glob; check its [ ]", s)
	}
	return Glob{s, pattern}, nil
}

func translate(token string) string {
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

// IsGlob reports whether s holds a wildcard.
func IsGlob(s string) bool { return strings.ContainsAny(s, "*?[") }

// Match reports whether the glob matches the whole of s.
func (g Glob) Match(s string) bool {
	return s == g.text || g.text == "*" || g.pattern != nil && g.pattern.MatchString(s)
}

var literalInGlob = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// Escape returns a glob that matches s.
func Escape(s string) string { return literalInGlob.Replace(s) }

// literalStart returns the text before the first wildcard.
func (g Glob) literalStart() string {
	if at := strings.IndexAny(g.text, "*?["); at >= 0 {
		return g.text[:at]
	}
	return g.text
}
