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
)

// A Subject is something that a target can select.
type Subject interface {
	Named
	// Fact returns a fact's values, or none if it is missing. Globs and
	// regular expressions are matched against the fact "name".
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
	// Grains holds the first key of each grain that it tests.
	Grains []string
	// Ages is set if it tests an age, so that what it selects changes with time alone.
	Ages bool
}

// Match reports whether t selects s.
func (t *Target) Match(s Subject) bool { return t.root.match(s) }

// Single reports whether t is exactly one literal name.
func (t *Target) Single() bool {
	n, ok := t.root.(*names)
	return ok && len(n.literals.all) == 1 && len(n.globs) == 0
}

type expr interface{ match(Subject) bool }

type (
	allOf []expr
	anyOf []expr
	not   struct{ expr }
	group string
	names struct {
		words    []string // the literals and globs, as written
		literals Words
		globs    []Glob
	}
	nameRegexp struct {
		*regexp.Regexp
		prefix string // that every match starts with
	}
	subnet netip.Prefix
	fact   struct {
		name    string
		globs   []Glob
		negated bool
	}
	// A grain has a reading for each colon that could end its path, the shortest path first.
	grain []reading
)

// A reading is a path and a test of the values there: a glob in lower case, or else a regular expression.
type reading struct {
	path    []string
	glob    Glob
	pattern *regexp.Regexp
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
	return len(e.literals.Meaning(s)) > 0 || len(e.globs) > 0 && matchAny(e.globs, s.Fact("name"))
}

func (e nameRegexp) match(s Subject) bool { return slices.ContainsFunc(s.Fact("name"), e.MatchString) }

func (e subnet) match(s Subject) bool {
	return slices.ContainsFunc(s.Addresses(), func(address string) bool {
		ip, err := netip.ParseAddr(address)
		return err == nil && netip.Prefix(e).Contains(ip)
	})
}

func (e fact) match(s Subject) bool {
	values := s.Fact(e.name)
	return len(values) > 0 && matchAny(e.globs, values) != e.negated
}

func (e grain) match(s Subject) bool {
	return slices.ContainsFunc(e, func(r reading) bool { return slices.ContainsFunc(s.Grain(r.path), r.accepts) })
}

func matchAny(globs []Glob, values []string) bool {
	return slices.ContainsFunc(globs, func(g Glob) bool { return slices.ContainsFunc(values, g.Match) })
}

// Having returns a target for the subjects whose facts have these values. Of the wildcards, only a lone "*" counts.
func Having(facts map[string]string) *Target {
	var all allOf
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		all = append(all, fact{name: name, globs: []Glob{{text: facts[name]}}})
	}
	return &Target{root: all}
}

// Quote returns s in a form that the parser reads as one piece of a word.
func Quote(s string) string {
	return `"` + strings.ReplaceAll(s, `"`, `"'"'"`) + `"`
}
