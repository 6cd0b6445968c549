package pattern

import (
	"strings"
	"testing"
)

func TestFill(t *testing.T) {
	facts := map[string][]string{"zone": {"eu-1a"}, "tag.A b": {"Web"}, "tag.Empty": {""}, "tag.Braces": {"{zone}"}}
	for _, c := range []struct{ pattern, want string }{
		{"plain", "plain"},
		{"{zone}", "eu-1a"},
		{"a_{tag.A b|lower}_{ zone | upper }.", "a_web_EU-1A."},
		{"x{tag.Empty}y", "xy"},
		{"{tag.Braces}", "{zone}"},
		{"{zone}{tag.Missing}", "(none)"},
	} {
		p, err := Parse(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		got, ok := p.Fill(func(fact string) []string { return facts[fact] })
		if !ok {
			got = "(none)"
		}
		if got != c.want {
			t.Errorf("%s gives %q, want %q", c.pattern, got, c.want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"{zone":        "pair up",
		"zone}":        "pair up",
		"{{ zone }}":   "pair up",
		"{}":           "is not {FACT}",
		"{zone|title}": "is not {FACT}",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzPatternsReadBack(f *testing.F) {
	f.Add("a_{tag.Role|lower}_{ zone }")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(p.String()); err != nil || again.String() != p.String() {
			t.Errorf("%q is written as %q, which reads as %q, %v", text, p, again, err)
		}
	})
}
