package ansible

import (
	"errors"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/roster"
)

// A test is FACT=GLOB, or its opposite.
type test struct {
	fact, glob string
	negated    bool
}

// A clause holds if all its tests do, and a condition if any of its clauses does.
type (
	clause    []test
	condition []clause
)

var (
	always = condition{{}}
	never  condition
)

// anyTag is a fact that no target can test. A condition that still needs it cannot be written.
const anyTag = "any tag"

func is(fact, pattern string) condition    { return condition{{{fact, pattern, false}}} }
func isNot(fact, pattern string) condition { return condition{{{fact, pattern, true}}} }

func (t test) opposite() test { return test{t.fact, t.glob, !t.negated} }

// implies reports whether u is sure to hold wherever t does.
func (t test) implies(u test) bool {
	switch {
	case t.negated:
		return u.negated && u.opposite().implies(t.opposite())
	case t.fact != u.fact:
		return u == test{anyTag, "*", false} && strings.HasPrefix(t.fact, "tag.")
	case u.negated:
		return !roster.IsListFact(t.fact) && (isValue(t.glob) && !fits(u.glob, t.glob) || isValue(u.glob) && !fits(t.glob, u.glob))
	}
	return t == u || u.glob == "*" || u.glob == "?*" && strings.Trim(t.glob, "*") != "" || isValue(t.glob) && fits(u.glob, t.glob)
}

func isValue(pattern string) bool { return !glob.HasWildcard(pattern) }

func fits(pattern, value string) bool {
	g, err := glob.New(pattern)
	return err == nil && g.Match(value)
}

func (c clause) implies(u test) bool {
	return slices.ContainsFunc(c, func(t test) bool { return t.implies(u) })
}

// with returns c and more tests. It reports false if they cannot all hold.
func (c clause) with(more ...test) (clause, bool) {
	for _, u := range more {
		if c.implies(u.opposite()) {
			return nil, false
		}
		if !c.implies(u) {
			c = append(slices.DeleteFunc(slices.Clone(c), u.implies), u)
		}
	}
	return c, true
}

func (c condition) and(d condition) (both condition) {
	for _, x := range c {
		for _, y := range d {
			if joined, possible := x.with(y...); possible {
				both = append(both, joined)
			}
		}
	}
	return both
}

func (c condition) or(d condition) condition { return slices.Concat(c, d).simplified() }

// effort bounds the work on one condition. Past it, the condition is left longer than it need be, and is still right.
type effort int

const usualEffort = 2000

// covers reports whether c is seen to hold wherever x does. It splits x by a test of c's, until each part is decided.
func (c condition) covers(x clause, left *effort) bool {
	*left--
	if *left < 0 {
		return false
	}
	var open *test
	for _, y := range c {
		undecided := slices.DeleteFunc(slices.Clone(y), x.implies)
		if len(undecided) == 0 {
			return true
		}
		if _, possible := x.with(undecided...); possible && open == nil {
			open = &undecided[0]
		}
	}
	if open == nil {
		return false
	}
	holds, _ := x.with(*open)
	fails, _ := x.with(open.opposite())
	return c.covers(holds, left) && c.covers(fails, left)
}

// coversAll reports whether c is seen to hold wherever d does.
func (c condition) coversAll(d condition) bool {
	left := new(effort(usualEffort))
	return !slices.ContainsFunc(d, func(x clause) bool { return !c.covers(x, left) })
}

// simplified drops each test, and then each clause, that makes no difference.
func (c condition) simplified() condition {
	c = slices.Clone(c)
	left := new(effort(usualEffort))
	for i := range c {
		for j := len(c[i]) - 1; j >= 0; j-- {
			if shorter := slices.Concat(c[i][:j], c[i][j+1:]); c.covers(shorter, left) {
				c[i] = shorter
			}
		}
	}
	for i := len(c) - 1; i >= 0; i-- {
		if others := slices.Concat(c[:i], c[i+1:]); others.covers(c[i], left) {
			c = others
		}
	}
	return c
}

func (c condition) isAlways() bool { return c.coversAll(always) }

// target writes c in the target language.
func (c condition) target() (string, error) {
	var clauses []string
	for _, x := range c.simplified() {
		var terms []string
		for _, t := range x {
			if t.fact == anyTag {
				return "", errors.New("its result depends on whether a host has any label at all, which no target can test; use labels.KEY with default() or \"is defined\"")
			}
			term := factTerm(t.fact, t.glob)
			if t.negated {
				term = not(term)
			}
			terms = append(terms, term)
		}
		clauses = append(clauses, allOf(terms...))
	}
	text := anyOf(clauses...)
	_, err := target.Parse(text)
	return text, err
}
