package ansible

import (
	"errors"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/roster"
)

// A factTest is the test FACT=GLOB, or its negation.
type factTest struct {
	fact, glob string
	negated    bool
}

// A clause holds if all its tests hold, and a condition holds if any of its clauses holds.
// In other words, a condition is in disjunctive normal form.
type (
	clause    []factTest
	condition []clause
)

var (
	always = condition{{}}
	never  condition
)

// anyTag is a pseudo-fact that a host has if it has any tag at all. No target can test it, so a condition
// that still depends on it after simplification cannot be translated.
const anyTag = "any tag"

func factIs(fact, pattern string) condition { return condition{{{fact: fact, glob: pattern}}} }
func factIsNot(fact, pattern string) condition {
	return condition{{{fact: fact, glob: pattern, negated: true}}}
}

func (t factTest) opposite() factTest {
	t.negated = !t.negated
	return t
}

// implies reports whether u is certain to hold on every host where t holds. It may miss an implication.
func (t factTest) implies(u factTest) bool {
	switch {
	case t.negated:
		return u.negated && u.opposite().implies(t.opposite())
	case t.fact != u.fact:
		return u == factTest{fact: anyTag, glob: "*"} && strings.HasPrefix(t.fact, "tag.")
	case u.negated:
		// A fact with several values can match two disjoint globs at once.
		return !roster.IsListFact(t.fact) && areDisjoint(t.glob, u.glob)
	}
	return isSubset(t.glob, u.glob)
}

// areDisjoint reports whether it is certain that no value matches both globs.
func areDisjoint(a, b string) bool {
	return (isLiteralGlob(a) && !globMatches(b, a)) || (isLiteralGlob(b) && !globMatches(a, b))
}

// isSubset reports whether it is certain that every value that matches the glob inner also matches the glob outer.
func isSubset(inner, outer string) bool {
	if inner == outer || outer == "*" {
		return true
	}
	if outer == "?*" && strings.Trim(inner, "*") != "" { // inner cannot match the empty string
		return true
	}
	return isLiteralGlob(inner) && globMatches(outer, inner)
}

func isLiteralGlob(pattern string) bool { return !glob.HasWildcard(pattern) }

func globMatches(pattern, value string) bool {
	g, err := glob.New(pattern)
	return err == nil && g.Match(value)
}

func (c clause) implies(u factTest) bool {
	return slices.ContainsFunc(c, func(t factTest) bool { return t.implies(u) })
}

// with returns c extended by more tests, without redundant ones. It reports false if the tests contradict each other.
func (c clause) with(more ...factTest) (clause, bool) {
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

func (c condition) and(other condition) (both condition) {
	for _, x := range c {
		for _, y := range other {
			if joined, possible := x.with(y...); possible {
				both = append(both, joined)
			}
		}
	}
	return both
}

func (c condition) or(other condition) condition { return slices.Concat(c, other).simplified() }

// A budget limits the steps spent on reasoning about one condition. When it runs out, the condition is left longer than
// necessary, but is still correct.
type budget int

const defaultBudget = 2000

// covers reports whether c provably holds on every host where x holds. If no single clause of c follows from x,
// it picks an undecided test from c, and checks both the case where that test holds and the case where it fails.
func (c condition) covers(x clause, remaining *budget) bool {
	*remaining--
	if *remaining < 0 {
		return false
	}
	var splitOn *factTest
	for _, y := range c {
		undecided := slices.DeleteFunc(slices.Clone(y), x.implies)
		if len(undecided) == 0 {
			return true
		}
		if _, possible := x.with(undecided...); possible && splitOn == nil {
			splitOn = &undecided[0]
		}
	}
	if splitOn == nil {
		return false
	}
	holds, _ := x.with(*splitOn)
	fails, _ := x.with(splitOn.opposite())
	return c.covers(holds, remaining) && c.covers(fails, remaining)
}

// coversAll reports whether c provably holds on every host where other holds.
func (c condition) coversAll(other condition) bool {
	remaining := new(budget(defaultBudget))
	return !slices.ContainsFunc(other, func(x clause) bool { return !c.covers(x, remaining) })
}

// simplified returns an equivalent condition without redundant tests and clauses.
func (c condition) simplified() condition {
	c = slices.Clone(c)
	remaining := new(budget(defaultBudget))
	for i := range c {
		for j := len(c[i]) - 1; j >= 0; j-- {
			if shorter := slices.Concat(c[i][:j], c[i][j+1:]); c.covers(shorter, remaining) {
				c[i] = shorter
			}
		}
	}
	for i := len(c) - 1; i >= 0; i-- {
		if others := slices.Concat(c[:i], c[i+1:]); others.covers(c[i], remaining) {
			c = others
		}
	}
	return c
}

func (c condition) isAlways() bool { return c.coversAll(always) }

// target formats c in the target language.
func (c condition) target() (string, error) {
	var clauses []string
	for _, x := range c.simplified() {
		var terms []string
		for _, t := range x {
			if t.fact == anyTag {
				return "", errors.New("its result depends on whether a host has any label at all, " +
					"which no target can test; use labels.KEY with default() or \"is defined\"")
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
