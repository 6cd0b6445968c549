package escape

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/testkit/seeded"
)

func TestNoTextControlsATerminalOrLeavesItsFolder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := seeded.Text().Draw(t, "s")
		encoded, _ := JSON(s)
		var decoded string
		if err := json.Unmarshal(encoded, &decoded); err != nil || decoded != s {
			t.Fatalf("JSON gave %s", encoded)
		}
		if strings.ContainsFunc(Line(s+"\xff")+string(encoded), IsControl) {
			t.Fatalf("a control character is left in %q or %q", Line(s), encoded)
		}
		if s == "" {
			return
		}
		name := FileName(s, 0)
		if filepath.Dir("dir/"+name) != "dir" || name[0] == '.' {
			t.Fatalf("FileName gave %q", name)
		}
		if back, whole := FromFileName(name); whole && back != s {
			t.Fatalf("FileName gave %q, which reads back as %q", name, back)
		}
	})
}

func TestLongNamesFitAndStayDistinct(t *testing.T) {
	long := strings.Repeat("a", 250)
	seen := map[string]bool{}
	for _, name := range []string{long + "1", long + "2", strings.Repeat("東", 100), strings.Repeat("/", 100)} {
		file := FileName(name, 7)
		if _, whole := FromFileName(file); len(file)+7 > 255 || !utf8.ValidString(file) || seen[file] || whole {
			t.Errorf("%s became %s", name, file)
		}
		seen[file] = true
	}
	if fits := long + "12345"; FileName(fits, 0) != fits {
		t.Error("a name that fits was changed")
	}
}

func TestExactSurvivesJSON(t *testing.T) {
	want := []Exact{"", "plain", "東京", "caf\xe9", `{"base64":"eA=="}`}
	encoded, err := json.Marshal(want)
	var got []Exact
	if err := errors.Join(err, json.Unmarshal(encoded, &got)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v from %s", got, err, encoded)
	}
}

// FuzzFileNames checks that any name becomes one file name that is not hidden, and that the name can be
// recovered from it unless it was truncated.
func FuzzFileNames(f *testing.F) {
	f.Add("../a%2F\x00")
	f.Add(strings.Repeat("é", 200))
	f.Add("\xaa." + strings.Repeat("x", 300)) // the byte is dropped when the name is cut, which leaves the dot in front
	f.Fuzz(func(t *testing.T, name string) {
		file := FileName(name, 0)
		if len(file) > maxFileName || strings.ContainsAny(file, "/\x00") || strings.HasPrefix(file, ".") {
			t.Errorf("got %q", file)
		}
		if back, whole := FromFileName(file); whole && back != name {
			t.Errorf("got %q, and then %q", file, back)
		}
	})
}
