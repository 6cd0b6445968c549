// Package target is the language that selects hosts.
//
// It knows nothing of hosts: a [Target] is matched against any [Subject].
package target

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// A Subject is something that a target can select.
type Subject interface {
	// Names returns the literal names that select the subject.
	Names() []string
	// Fact returns a fact's values, or none if it is missing. Globs and
	// regular expressions are matched against the fact "name".
	Fact(name string) []string
	// Grain returns the values at a path of keys, as Salt's G@ reads them.
	Grain(path []string) []string
	// Addresses returns the IP addresses that S@ tests.
	Addresses() []string
	InGroup(name string) bool
}

// A Target is a parsed expression.
type Target struct {
	root expr
	// Literals, Facts and Groups are those that the expression mentions.
	// Literal names under "not" are in Excluded instead.
	Literals, Excluded, Facts, Groups []string
}

// Match reports whether t selects s.
func (t *Target) Match(s Subject) bool { return t.root.match(s) }

// Single reports whether t is exactly one literal name.
func (t *Target) Single() bool {
	n, ok := t.root.(*names)
	return ok && len(n.literals) == 1 && len(n.globs) == 0
}

// Bounds returns names and globs such that t selects nothing that none of them
// selects, or nil if it is not bounded by names.
func (t *Target) Bounds() []string { return bounds(t.root) }

func bounds(e expr) []string {
	switch e := e.(type) {
	case *names:
		return e.words
	case allOf:
		for _, operand := range e {
			if words := bounds(operand); words != nil {
				return words
			}
		}
	case anyOf:
		var all []string
		for _, operand := range e {
			words := bounds(operand)
			if words == nil {
				return nil
			}
			all = append(all, words...)
		}
		return all
	}
	return nil
}

type expr interface{ match(Subject) bool }

type (
	allOf []expr
	anyOf []expr
	not   struct{ expr }
	group string
	// names keeps literals in a map, so that a long list costs one look-up for each subject.
	names struct {
		words    []string
		literals map[string]bool
		globs    []Glob
	}
	nameRegexp struct{ *regexp.Regexp }
	subnet     netip.Prefix
	fact       struct {
		name    string
		globs   []Glob
		negated bool
	}
	grain struct {
		path  []string
		value func(string) bool
	}
)

func (e allOf) match(s Subject) bool {
	return !slices.ContainsFunc(e, func(operand expr) bool { return !operand.match(s) })
}

func (e anyOf) match(s Subject) bool {
	return slices.ContainsFunc(e, func(operand expr) bool { return operand.match(s) })
}

func (e not) match(s Subject) bool { return !e.expr.match(s) }

func (e group) match(s Subject) bool { return s.InGroup(string(e)) }

func (e *names) match(s Subject) bool {
	return len(e.literals) > 0 && slices.ContainsFunc(s.Names(), func(name string) bool { return e.literals[name] }) ||
		len(e.globs) > 0 && matchAny(e.globs, s.Fact("name"))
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

func (e grain) match(s Subject) bool { return slices.ContainsFunc(s.Grain(e.path), e.value) }

func matchAny(globs []Glob, values []string) bool {
	return slices.ContainsFunc(globs, func(g Glob) bool { return slices.ContainsFunc(values, g.Match) })
}

// Quote returns s in a form that the parser reads as one piece of a word.
func Quote(s string) string {
	return `"` + strings.ReplaceAll(s, `"`, `"'"'"`) + `"`
}
