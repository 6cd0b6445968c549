package spelling

import (
	"slices"
	"testing"
)

func TestSuggest(t *testing.T) {
	facts := []string{"region", "zone", "type"}
	for _, c := range []struct {
		word    string
		choices []string
		want    string
	}{
		{"regoin", facts, `did you mean "region"?`},
		{"ZONE", facts, `did you mean "zone"?`},
		{"x", facts, "use one of region, zone, type"},
		{"x", slices.Repeat(facts, 11), `did you mean "zone"?`},
		{"x", nil, "none is defined"},
	} {
		if got := Suggest(c.word, c.choices); got != c.want {
			t.Errorf("%s: got %s, want %s", c.word, got, c.want)
		}
	}
}

func TestFact(t *testing.T) {
	facts := []string{"name", "zone", "type", "instance_id", "lifecycle"}
	for word, want := range map[string]string{
		"zoen":      "zone",
		"anme":      "name",
		"zon":       "zone",
		"lifecylce": "lifecycle",
		"id":        "instance_id",
		"role":      "tag.role",
		"tags.Role": "tag.Role",
	} {
		if got := Fact(word, facts); got != want {
			t.Errorf("%s: got %s, want %s", word, got, want)
		}
	}
}

func TestClosest(t *testing.T) {
	choices := []string{"ls", "run", "hostnames", "b"}
	for word, want := range map[string]string{
		"rnu":       "run",
		"RUN":       "run",
		"hostnmaez": "hostnames",
		"ping":      "",
		"a":         "",
		"":          "",
	} {
		if got := Closest(word, choices); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}
