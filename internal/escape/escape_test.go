package escape

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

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
		if strings.ContainsFunc(Line(s+"\xff")+string(encoded), IsControl) {
			t.Fatalf("a control character is left in %q or %q", Line(s), encoded)
		}
		if name := FileName(s); s != "" && (filepath.Dir("dir/"+name) != "dir" || name[0] == '.' || FromFileName(name) != s) {
			t.Fatalf("FileName gave %q", name)
		}
	})
}

func TestBlockKeepsLinesAndTabs(t *testing.T) {
	if got, want := Block("a\tb\r\nc\x1b[2J\u202e"), "a\tb\n"+`c\x1b[2J\u202e`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
