package glob

import (
	"slices"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		glob, value string
		want        bool
	}{
		{"web-*", "web-1", true},
		{"web-*", "my-web-1", false},
		{"a*c", "a/b/c", true},
		{"db-?", "db-10", false},
		{"[!u]*", "eu-west-1", true},
		{"[!u]*", "us-east-1", false},
		{"[u^]*", "^", true},
		{"a[1]", "a[1]", true},
		{Escape("[^a*"), "[^a*", true},
		{Escape("a*"), "ab", false},
	} {
		g, err := New(c.glob)
		if err != nil || g.Match(c.value) != c.want {
			t.Errorf("%q against %q: want %t (%v)", c.glob, c.value, c.want, err)
		}
	}
}

func TestNewRefusesWhatOtherToolsReadDifferently(t *testing.T) {
	for _, bad := range []string{"[^u]*", "[z-a]"} {
		if _, err := New(bad); err == nil {
			t.Errorf("%q passes", bad)
		}
	}
}

func TestCorrections(t *testing.T) {
	if got := Corrections("bd-*", "db-1"); !slices.Contains(got, "db-*") {
		t.Errorf("got %q", got)
	}
	if got := Corrections("cache-*", "db-1"); got != nil {
		t.Errorf("got %q", got)
	}
}
