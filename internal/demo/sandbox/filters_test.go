package sandbox

import (
	"testing"

	"github.com/cloudroster/roster/providers"
)

func TestEC2Wildcards(t *testing.T) {
	tests := []struct {
		pattern, value string
		want           bool
	}{
		{pattern: "web-*", value: "web-1", want: true},
		{pattern: "web-?", value: "web-", want: true}, // in EC2, ? matches zero or one character
		{pattern: "web-?", value: "web-10"},
		{pattern: "a.c", value: "abc"},
		{pattern: `a\*`, value: "a*", want: true},
		{pattern: `a\*`, value: "ab"},
		{pattern: `a\\b`, value: `a\b`, want: true},
	}
	for _, test := range tests {
		if got := compileWildcards([]string{test.pattern}).MatchString(test.value); got != test.want {
			t.Errorf("%s against %s: got %t", test.pattern, test.value, got)
		}
	}
}

func TestGCEFilter(t *testing.T) {
	in := &Instance{Instance: providers.Instance{Name: "web-1", Tags: map[string]string{"a": "1", "b": "2"}}}
	for filter, want := range map[string]bool{
		``:                                     true,
		`name eq "(db|web.*)"`:                 true,
		`name eq "(web)"`:                      false,
		`(labels.a = "1") (labels.b = "2")`:    true,
		`(labels.a = "1") (labels.b = "3")`:    false,
		`(labels.a = "9") OR (labels.a = "1")`: true,
		`(labels.a = "9") OR (labels.a = "8")`: false,
	} {
		if got := gceFilter(filter)(in); got != want {
			t.Errorf("%s: got %t", filter, got)
		}
	}
	if gceFilter(`(labels.a = "1") (labels.b = "2") OR (labels.b = "3")`) != nil {
		t.Error("a filter that mixes AND with OR was accepted")
	}
}
