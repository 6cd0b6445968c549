package target

import (
	"strings"
	"testing"
	"time"
)

func TestAges(t *testing.T) {
	ago := func(d time.Duration) []string { return []string{time.Now().Add(-d).UTC().Format(time.RFC3339)} }
	subjects := []fakeSubject{
		{"name": {"old"}, "launched": ago(31 * 24 * time.Hour)},
		{"name": {"new"}, "launched": ago(time.Hour)},
		{"name": {"age>1d"}},
		{"name": {"agent"}},
	}
	for s, want := range map[string]string{
		"age>30d":             "old",
		"age>32d":             "",
		"age<2h":              "new",
		"age<=90m":            "new",
		"age>=30m and age<1d": "new",
		"not age>30d":         "new age>1d agent",
		`"age>1d"`:            "age>1d",
		"agent":               "agent",
		"launched=2*":         "old new",
	} {
		target, err := Parse(s)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, subject := range subjects {
			if target.Match(subject) {
				got = append(got, subject.SharedName())
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", s, got, want)
		}
	}
	for s, want := range map[string]string{
		"age>30":              "not an age",
		"age>month":           "not an age",
		"age>-1d":             "not an age",
		"age>":                "is written as",
		"age=30d":             "is written as",
		"age > 30d":           "is written as",
		"Age>30d":             "is written as",
		"launched>2026-01-01": "is written as",
	} {
		if _, err := Parse(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", s, err, want)
		}
	}
}
