package runner

import (
	"strings"
	"testing"
)

func TestResolveEnv(t *testing.T) {
	t.Setenv("SET", "from here")
	t.Setenv("EMPTY", "")
	// An empty want means an error.
	for entry, want := range map[string]string{
		"A=b=c":             "A=b=c",
		"SET=":              "SET=",
		"SET":               "SET=from here",
		"EMPTY":             "EMPTY=",
		"ROSTER_TEST_UNSET": "",
		"1A=b":              "",
		"A-B=c":             "",
		"=b":                "",
	} {
		got, err := ResolveEnv([]string{entry})
		if strings.Join(got, "") != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", entry, got, err)
		}
	}
}
