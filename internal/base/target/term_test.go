package target

import (
	"fmt"
	"testing"
)

// parseTerm parses a target that consists of one term.
func parseTerm(t *testing.T, text string) Term {
	t.Helper()
	return mustParse(t, "not "+text).Exclusions(noGroups)[0].Term
}

func TestTermsSplitsAlternatives(t *testing.T) {
	for text, want := range map[string]string{
		"tag.Env={prod,staging}": "[tag.Env=prod tag.Env=staging]",
		"E@(db|cache)-1":         "[E@db-1 E@cache-1]",
		"E@db-1|cache-1":         "[E@db-1 E@cache-1]",
		"P@os:Debian|Ubuntu":     "[P@os:Debian P@os:Ubuntu]",
		"E@(a|b)(c|d)":           `[E@"(a|b)(c|d)"]`,
		"web-{1..3}":             "[web-{1..3}]",
	} {
		if got := fmt.Sprint(parseTerm(t, text).Terms()); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestTermAccessors(t *testing.T) {
	type parts struct{ group, factName, key, value, grainPaths string }
	for text, want := range map[string]parts{
		"web":       {grainPaths: "[]"},
		"@front":    {group: "front", grainPaths: "[]"},
		"zone=us-*": {factName: "zone", key: "zone", value: "us-*", grainPaths: "[]"},
		"age>1d":    {factName: "launched", grainPaths: "[]"},
		"G@a:b:c":   {key: "a", value: "b:c", grainPaths: "[[a] [a b]]"},
	} {
		term := parseTerm(t, text)
		got := parts{group: term.Group(), factName: term.FactName(), grainPaths: fmt.Sprint(term.GrainPaths())}
		got.key, got.value = term.Fact()
		if got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}
