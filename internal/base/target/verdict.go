package target

import (
	"slices"

	"github.com/cloudroster/roster/internal/base/glob"
)

// A Verdict says whether a target selects a subject whose facts are only partly known. It is three-valued logic.
// Verdicts are ordered Never < Maybe < Always, so "and" is min, "or" is max and "not" is negation.
type Verdict int

// The verdicts.
const (
	Never Verdict = iota - 1
	Maybe
	Always
)

func verdictOf(matches bool) Verdict {
	if matches {
		return Always
	}
	return Never
}

// RulesOut reports whether t cannot select any subject that has the given facts, whatever its other facts are.
// For example, "provider=aws and web-*" rules out every subject whose provider is gcp.
func (t *Target) RulesOut(facts map[string]string, groups Groups) bool {
	return t.evaluate(groups, func(e expr) Verdict {
		f, isFact := e.(fact)
		value, known := facts[f.name]
		if !isFact || !known {
			return Maybe
		}
		matches := slices.ContainsFunc(f.globs, func(g glob.Glob) bool { return g.Match(value) })
		return verdictOf(matches != f.negated)
	}) == Never
}

// A Partial is a subject that may have facts and grains which are not known yet.
type Partial interface {
	Subject
	FactPending(name string) bool
	GrainPending(path []string) bool
}

// Decide is like [Target.Match], for a partial subject. It returns Maybe if the answer depends on a pending fact or
// grain. If groups returns a definition for a group, the definition is evaluated. Otherwise the subject's InGroup
// method decides.
func (t *Target) Decide(s Partial, groups Groups) Verdict {
	return t.evaluate(groups, func(e expr) Verdict {
		if testsPending(s, e) {
			return Maybe
		}
		return verdictOf(e.match(s))
	})
}

// testsPending reports whether the term e tests a fact or grain of s that is not known yet.
func testsPending(s Partial, e expr) bool {
	switch e := e.(type) {
	case fact:
		return s.FactPending(e.name)
	case grain:
		return slices.ContainsFunc(e, func(split grainSplit) bool { return s.GrainPending(split.path) })
	}
	return false
}

// evaluate returns the verdict of the whole target, given a function that returns the verdict of a single term.
func (t *Target) evaluate(groups Groups, termVerdict func(expr) Verdict) Verdict {
	ev := evaluator{groups: groups, termVerdict: termVerdict, groupVerdicts: map[group]Verdict{}}
	return ev.verdict(t.root)
}

// An evaluator combines the verdicts of single terms.
type evaluator struct {
	groups      Groups
	termVerdict func(expr) Verdict
	// groupVerdicts caches each group's verdict. Without it, groups that refer to other groups would be evaluated
	// over and over.
	groupVerdicts map[group]Verdict
}

func (ev evaluator) verdict(e expr) Verdict {
	switch e := e.(type) {
	case allOf:
		v := Always
		for _, operand := range e {
			v = min(v, ev.verdict(operand))
		}
		return v
	case anyOf:
		v := Never
		for _, operand := range e {
			v = max(v, ev.verdict(operand))
		}
		return v
	case not:
		return -ev.verdict(e.operand)
	case group:
		return ev.groupVerdict(e)
	}
	return ev.termVerdict(e)
}

func (ev evaluator) groupVerdict(g group) Verdict {
	t := ev.groups(string(g))
	if t == nil {
		return ev.termVerdict(g)
	}
	v, cached := ev.groupVerdicts[g]
	if !cached {
		v = ev.verdict(t.root)
		ev.groupVerdicts[g] = v
	}
	return v
}
