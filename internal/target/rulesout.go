package target

// A verdict is the answer of a target about a subject of which only some facts
// are known. In this order, "and" is the least of its operands and "or" the greatest.
type verdict int

const (
	never verdict = iota - 1
	maybe
	always
)

// RulesOut reports whether t can select nothing that has the given facts, whatever else is true of it.
func (t *Target) RulesOut(facts map[string]string, groups Groups) bool {
	j := judge{facts: facts, groups: groups, ofGroup: map[group]verdict{}}
	return j.verdict(t.root) == never
}

type judge struct {
	facts   map[string]string
	groups  Groups
	ofGroup map[group]verdict
}

func (j judge) verdict(e expr) verdict {
	switch e := e.(type) {
	case allOf:
		v := always
		for _, operand := range e {
			v = min(v, j.verdict(operand))
		}
		return v
	case anyOf:
		v := never
		for _, operand := range e {
			v = max(v, j.verdict(operand))
		}
		return v
	case not:
		return -j.verdict(e.expr)
	case group:
		return j.groupVerdict(e)
	case fact:
		return j.factVerdict(e)
	}
	return maybe
}

func (j judge) groupVerdict(g group) verdict {
	v, judged := j.ofGroup[g]
	if t := j.groups(string(g)); !judged && t != nil {
		v = j.verdict(t.root)
		j.ofGroup[g] = v
	}
	return v
}

func (j judge) factVerdict(e fact) verdict {
	value, known := j.facts[e.name]
	switch {
	case !known:
		return maybe
	case matchAny(e.globs, []string{value}) == e.negated:
		return never
	}
	return always
}
