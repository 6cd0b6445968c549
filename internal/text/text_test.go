package text

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/seeded"
)

func TestNoTextDrivesATerminalOrLeavesItsFolder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := seeded.Text().Draw(t, "s")
		encoded, _ := JSON(s)
		var decoded string
		if err := json.Unmarshal(encoded, &decoded); err != nil || decoded != s {
			t.Fatalf("JSON gave %s", encoded)
		}
		if strings.ContainsFunc(Line(s+"\xff")+string(encoded), Control) {
			t.Fatalf("a control character is left in %q or %q", Line(s), encoded)
		}
		if name := FileName(s); s != "" && (filepath.Dir("dir/"+name) != "dir" || name[0] == '.' || FromFileName(name) != s) {
			t.Fatalf("FileName gave %q", name)
		}
	})
}

func TestCompare(t *testing.T) {
	want := []string{"9", "18446744073709551616", "a", "web", "web-02", "web-2", "web-2a", "web-10"}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, Compare); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestDuration(t *testing.T) {
	for s, want := range map[string]time.Duration{"30": 30 * time.Second, "0.5": time.Second / 2, "1h30m": 90 * time.Minute, "2d": 48 * time.Hour, "-1s": -1, "": -1, "1e3": -1} {
		if got, err := Duration(s); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: got %v, %v", s, got, err)
		}
	}
}
