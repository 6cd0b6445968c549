// Package target is the language that selects hosts.
//
// It knows nothing of hosts: a [Target] is matched against any [Subject].
package target

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
)

// A Subject is something that a target can select.
type Subject interface {
	Named
	// ShownName is the name in listings. It is the fact "name", with "-ID" added if that name is a duplicate.
	ShownName() string
	// Fact returns a fact's values, or none if it is missing.
	Fact(name string) []string
	// Grain returns the values at a path of keys, as Salt's G@ reads them.
	Grain(path []string) []string
	// Addresses returns the IP addresses that S@ tests.
	Addresses() []string
	InGroup(name string) bool
	// GroupNames and FactNames list the groups that it is in and the facts that it may have, for an [Index].
	GroupNames() []string
	FactNames() []string
}

// A Target is a parsed expression.
type Target struct {
	root expr
	// Literals, Facts and Groups are those that the expression mentions.
	// Literal names under "not" are in Excluded instead.
	Literals, Excluded, Facts, Groups []string
	// Named are those of Literals that are written out, as opposed to being part of a range.
	Named []string
	// Grains holds the first key of each grain that it tests.
	Grains []string
	// Ages is set if it tests an age, so that what it selects changes with time alone.
	Ages bool
}

// Match reports whether t selects s.
func (t *Target) Match(s Subject) bool { return t.root.match(s) }

// BareLiterals returns the literal names that select hosts with no fact or group to narrow them:
// "web" in "web,db" and in "web and not web-1", but not in "web and zone=a".
func (t *Target) BareLiterals() []string { return bareLiterals(t.root) }

func bareLiterals(e expr) (literals []string) {
	switch e := e.(type) {
	case *names:
		return slices.DeleteFunc(slices.Clone(e.words), func(word string) bool { return !e.literals.all[word] })
	case anyOf:
		for _, operand := range e {
			literals = append(literals, bareLiterals(operand)...)
		}
	case allOf:
		positive := slices.DeleteFunc(slices.Clone(e), func(operand expr) bool {
			_, negative := operand.(not)
			return negative
		})
		if len(positive) == 1 {
			return bareLiterals(positive[0])
		}
	}
	return literals
}

type expr interface{ match(Subject) bool }

type (
	allOf []expr
	anyOf []expr
	not   struct {
		expr
		optional bool // it is written "not?"
	}
	group string
	names struct {
		words    []string // the literals and globs, as written
		literals Words
		globs    []glob.Glob
		items    []listItem
	}
	nameRegexp struct {
		*regexp.Regexp
		prefix string // that every match starts with
		text   string // as written
	}
	subnet netip.Prefix
	fact   struct {
		name    string
		globs   []glob.Glob
		negated bool
	}
	// A grain has a reading for each colon that could end its path, the shortest path first.
	grain []reading
)

// A listItem is one name or glob in a list, or all the names of one range.
type listItem struct {
	words []string
	// rangeText is the range as written, such as "web-{1..9}", or "".
	rangeText string
}

// A reading is a path and a test of the values there: a glob in lower case, or else a regular expression.
type reading struct {
	path    []string
	glob    glob.Glob
	pattern *regexp.Regexp
	value   string // as written
}

func (r reading) accepts(value string) bool {
	if r.pattern != nil {
		return r.pattern.MatchString(value)
	}
	return r.glob.Match(strings.ToLower(value))
}

func (e allOf) match(s Subject) bool {
	return !slices.ContainsFunc(e, func(operand expr) bool { return !operand.match(s) })
}

func (e anyOf) match(s Subject) bool {
	return slices.ContainsFunc(e, func(operand expr) bool { return operand.match(s) })
}

func (e not) match(s Subject) bool { return !e.expr.match(s) }

func (e group) match(s Subject) bool { return s.InGroup(string(e)) }

func (e *names) match(s Subject) bool {
	return len(e.literals.Meaning(s)) > 0 || slices.ContainsFunc(e.globs, func(g glob.Glob) bool {
		return matchesName(s, g.Match, g.LiteralStart())
	})
}

func (e nameRegexp) match(s Subject) bool { return matchesName(s, e.MatchString, e.prefix) }

// matchesName applies a glob or a regular expression to the name of s. Every match begins with start.
//
// A duplicate that is shown as "web-i-0adb" matches by "web", by "web-", or by a literal
// start such as "web-i-0a". So "web-*" selects it, and "*db*" does not.
func matchesName(s Subject, match func(string) bool, start string) bool {
	shown := s.ShownName()
	for _, name := range s.Fact("name") {
		switch {
		case match(name):
			return true
		case shown == name:
		case match(name + "-"):
			return true
		case len(start) > len(name) && strings.HasPrefix(shown, start):
			const anyID = "_" // for a pattern such as "web-?*", which needs one more character
			return match(shown) && (match(start) || match(start+anyID))
		}
	}
	return false
}

// nameForms returns every text that matchesName may accept for s.
func nameForms(s Subject) []string {
	forms := s.Fact("name")
	if shown := s.ShownName(); len(forms) > 0 && shown != forms[0] {
		return []string{forms[0], forms[0] + "-", shown}
	}
	return forms
}

func (e subnet) match(s Subject) bool {
	return slices.ContainsFunc(s.Addresses(), func(address string) bool {
		ip, err := netip.ParseAddr(address)
		return err == nil && netip.Prefix(e).Contains(ip)
	})
}

func (e fact) match(s Subject) bool {
	values := s.Fact(e.name)
	matches := func(g glob.Glob) bool {
		if e.isNamePattern(g) {
			return matchesName(s, g.Match, g.LiteralStart())
		}
		return slices.ContainsFunc(values, g.Match)
	}
	return len(values) > 0 && slices.ContainsFunc(e.globs, matches) != e.negated
}

// isNamePattern reports whether g is the glob in a term such as "name=web-*", which selects what "web-*" does.
func (e fact) isNamePattern(g glob.Glob) bool { return e.name == "name" && !g.IsLiteral() }

func (e grain) match(s Subject) bool {
	return slices.ContainsFunc(e, func(r reading) bool { return slices.ContainsFunc(s.Grain(r.path), r.accepts) })
}

// Having returns a target for the subjects whose facts have these values. Of the wildcards, only a lone "*" counts.
func Having(facts map[string]string) *Target {
	var all allOf
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		all = append(all, fact{name: name, globs: []glob.Glob{glob.Literal(facts[name])}})
	}
	return &Target{root: all}
}

// Quote returns s in a form that the parser reads as one piece of a word.
func Quote(s string) string {
	return `"` + strings.ReplaceAll(s, `"`, `"'"'"`) + `"`
}
