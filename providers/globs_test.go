package providers

import (
	"errors"
	"strings"
	"testing"
)

func TestGlobs(t *testing.T) {
	g := Globs{"sandbox*", "0[12]"}
	for value, want := range map[string]bool{"sandbox a/b": true, "Sandbox": true, "01": true, "001": false, "my sandbox": false, "": false} {
		if g.Match("other", value) != want {
			t.Errorf("%q: want %t", value, want)
		}
	}
	if g.Check() != nil || !errors.Is(Globs{"a["}.Check(), ErrConfig) || (Globs{"a, b"}).Check() == nil || (Globs{"*"}).Match("") {
		t.Error("a bad glob passes, a good one does not, or an unknown value is matched")
	}
}

func TestGlobsThatExcludeNothing(t *testing.T) {
	accounts := []string{"Sandbox-1", "production", "111111111111"}
	for pattern, want := range map[string]string{
		"sandbox-*":    "",
		"retired":      "",
		"111111111112": "",
		"sandbx-*":     `did you mean "sandbox-*"?`,
		"prod":         `did you mean "production"?`,
	} {
		err := Globs{pattern}.CheckSpelling("exclude_accounts", accounts)
		if (err == nil) != (want == "") || err != nil && !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", pattern, err, want)
		}
	}
	if err := (Globs{"retired"}).MustMatch("exclude_accounts", accounts, "remove it"); !errors.Is(err, ErrConfig) {
		t.Errorf("got %v", err)
	}
}
