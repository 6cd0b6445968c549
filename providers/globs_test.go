package providers

import (
	"errors"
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
