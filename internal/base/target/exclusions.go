package target

import (
	"fmt"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
)

// An Exclusion is a term that keeps hosts out of a selection: one under "not", or one written with "!=".
// A mistyped exclusion matches nothing, so the target selects the very hosts that it was meant to spare.
type Exclusion struct {
	// Term matches the hosts that are kept out. For "tag.Env!=prod" it is "tag.Env=prod".
	Term
	// InGroup names the group whose definition holds the term. It is "" for the target's own terms.
	InGroup string
	// Optional is set under "not?", which allows the term to match nothing.
	Optional bool

	// written is the text of the term as it stands in the target.
	written string
}

// Exclusions returns those of t, and of the groups that it names. Each name in a list is an exclusion of its own.
func (t *Target) Exclusions(groups Groups) []Exclusion {
	w := exclusionWalk{groups: groups, entered: map[position]bool{}}
	w.visit(t.root, position{})
	return w.found
}

type exclusionWalk struct {
	groups  Groups
	entered map[position]bool
	found   []Exclusion
}

// A position says what surrounds a term.
type position struct {
	group             string
	negated, optional bool
}

func (w *exclusionWalk) visit(e expr, at position) {
	switch e := e.(type) {
	case allOf:
		w.visitAll(e, at)
	case anyOf:
		w.visitAll(e, at)
	case not:
		at.negated = !at.negated
		at.optional = at.optional || e.optional
		w.visit(e.expr, at)
	case group:
		w.visitGroup(e, at)
	case fact:
		w.visitFact(e, at)
	case *names:
		if at.negated {
			w.visitNames(e, at)
		}
	default:
		if at.negated {
			w.add(Exclusion{Term: Term{e}}, e, at)
		}
	}
}

func (w *exclusionWalk) visitAll(operands []expr, at position) {
	for _, operand := range operands {
		w.visit(operand, at)
	}
}

// visitGroup takes the definition first, because a typo there explains why the group is empty.
func (w *exclusionWalk) visitGroup(g group, at position) {
	inside := at
	inside.group = string(g)
	if definition := w.groups(string(g)); definition != nil && !w.entered[inside] {
		w.entered[inside] = true
		w.visit(definition.root, inside)
	}
	if at.negated {
		w.add(Exclusion{Term: Term{g}}, g, at)
	}
}

func (w *exclusionWalk) visitFact(written fact, at position) {
	switch {
	case at.negated && written.negated:
		// In "not tag.Env!=prod", a mistyped value selects fewer hosts, and only a mistyped key selects more.
		w.add(Exclusion{Term: factTerm(written.name, "*")}, written, at)
	case at.negated || written.negated:
		w.add(Exclusion{Term: Term{fact{name: written.name, globs: written.globs}}}, written, at)
	}
}

func (w *exclusionWalk) visitNames(list *names, at position) {
	globs := map[string]glob.Glob{}
	for _, g := range list.globs {
		globs[g.String()] = g
	}
	for _, item := range list.items {
		one := &names{words: item.words, items: []listItem{item}}
		for _, word := range item.words {
			if g, isGlob := globs[word]; isGlob {
				one.globs = append(one.globs, g)
			} else {
				one.literals.Add(word)
			}
		}
		w.add(Exclusion{Term: Term{one}}, one, at)
	}
}

func (w *exclusionWalk) add(x Exclusion, written expr, at position) {
	x.InGroup = at.group
	x.Optional = at.optional
	x.written = Term{written}.String()
	w.found = append(w.found, x)
}

// AsOptional returns what to write so that one of the exclusion's terms may match nothing.
func (x Exclusion) AsOptional(term Term) string {
	if f, isFact := term.e.(fact); isFact && strings.HasPrefix(x.written, quoteIfNeeded(f.name)+"!=") {
		return fmt.Sprintf("%s and not? %.200s", HasTag(f.name), term)
	}
	return fmt.Sprintf("not? %.200s", term)
}

// MatchIfExcluded reports whether t would still select s if the exclusion x matched s.
func (t *Target) MatchIfExcluded(s Subject, x Exclusion, groups Groups) bool {
	return t.judge(groups, func(e expr) Verdict {
		if (Term{e}).String() != x.written {
			return verdictOf(e.match(s))
		}
		if f, isFact := e.(fact); isFact && f.negated {
			return Never
		}
		return Always
	}) == Always
}
