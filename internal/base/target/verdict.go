package target

import (
	"slices"

	"github.com/cloudroster/roster/internal/base/glob"
)

// A Verdict is the answer of a target about a subject of which only some facts are known.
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

// RulesOut reports whether t can select nothing that has the given facts, whatever else is true of it.
func (t *Target) RulesOut(facts map[string]string, groups Groups) bool {
	return t.judge(groups, func(e expr) Verdict {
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

// Decide is Match for a partial subject. It is Maybe if the answer depends on what is pending.
// A group for which groups has a target is decided by that, and any other by the subject.
func (t *Target) Decide(s Partial, groups Groups) Verdict {
	return t.judge(groups, func(e expr) Verdict {
		if pendingIn(s, e) {
			return Maybe
		}
		return verdictOf(e.match(s))
	})
}

func pendingIn(s Partial, e expr) bool {
	switch e := e.(type) {
	case fact:
		return s.FactPending(e.name)
	case grain:
		return slices.ContainsFunc(e, func(r reading) bool { return s.GrainPending(r.path) })
	}
	return false
}

func (t *Target) judge(groups Groups, ofTerm func(expr) Verdict) Verdict {
	return judge{groups: groups, ofTerm: ofTerm, ofGroup: map[group]Verdict{}}.verdict(t.root)
}

// A judge combines the verdicts of single terms.
type judge struct {
	groups Groups
	ofTerm func(expr) Verdict
	// ofGroup keeps groups that name one another from being judged over and over.
	ofGroup map[group]Verdict
}

func (j judge) verdict(e expr) Verdict {
	switch e := e.(type) {
	case allOf:
		v := Always
		for _, operand := range e {
			v = min(v, j.verdict(operand))
		}
		return v
	case anyOf:
		v := Never
		for _, operand := range e {
			v = max(v, j.verdict(operand))
		}
		return v
	case not:
		return -j.verdict(e.expr)
	case group:
		return j.groupVerdict(e)
	}
	return j.ofTerm(e)
}

func (j judge) groupVerdict(g group) Verdict {
	t := j.groups(string(g))
	if t == nil {
		return j.ofTerm(g)
	}
	v, judged := j.ofGroup[g]
	if !judged {
		v = j.verdict(t.root)
		j.ofGroup[g] = v
	}
	return v
}
