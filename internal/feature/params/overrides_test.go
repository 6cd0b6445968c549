package params

import (
	"strings"
	"testing"
)

func TestOverrides(t *testing.T) {
	for entries, want := range map[string]string{
		"a.b=1|a.c=x y|a.b=2":    `{"a":{"b":2,"c":"x y"}}`,
		"on=true|v=a: b # c|e=":  `{"e":"","on":true,"v":"a: b # c"}`,
		`l=[1, a]|s="1"|u=x=y`:   `{"l":[1,"a"],"s":"1","u":"x=y"}`,
		"n=null|p=*x&!|m={k: v}": `{"m":{"k":"v"},"n":"null","p":"*x&!"}`,
	} {
		got, err := Overrides(strings.Split(entries, "|"))
		if err != nil || got.String() != want {
			t.Errorf("%s: got %s, %v", entries, got, err)
		}
	}
}

func TestAnInvalidOverrideIsRefusedWithoutShowingItsValue(t *testing.T) {
	for _, entry := range []string{"hunter2", "a..b=hunter2", "=hunter2", "a =hunter2", "a=[hunter2"} {
		if _, err := Overrides([]string{entry}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", entry, err)
		}
	}
}

// FuzzOverrides checks that a value is kept as it was typed, unless it starts with a bracket or a quote.
func FuzzOverrides(f *testing.F) {
	f.Add("a.b", "[1, {c: d}]")
	f.Add("k", "0x1F")
	f.Fuzz(func(t *testing.T, path, value string) {
		vars, err := Overrides([]string{path + "=" + value})
		isYAML := strings.IndexAny(value, `[{"'`) == 0
		if err != nil || strings.Contains(path, "=") || isYAML {
			return
		}
		if got := vars.Get(strings.Split(path, ".")...); got == nil || got.Text != value {
			t.Errorf("got %s", vars)
		}
	})
}
