package record

import (
	"fmt"
	"testing"

	"github.com/cloudroster/roster/roster"
)

type note struct {
	Header
	Text string `json:"text"`
}

func (*note) FormatVersion() int { return 3 }

func TestARecordIsReadOnlyInItsOwnVersion(t *testing.T) {
	written, _ := Encode(&note{Text: "hello"})
	for content, want := range map[string]string{
		string(written): "hello <nil>",
		`{"version":4}`: " note has format version 4, and this roster reads version 3",
		`{"vers`:        " note is damaged: unexpected end of JSON input",
	} {
		var n note
		err := Decode("note", []byte(content), &n)
		if got := fmt.Sprint(n.Text, " ", err); got != want {
			t.Errorf("%s: got %q, want %q", content, got, want)
		}
	}
}

func TestDifferentPartsGiveDifferentKeys(t *testing.T) {
	if Key("ab", "c") == Key("a", "bc") {
		t.Error("the key does not depend on where one part ends and the next begins")
	}
	if HostKey(roster.Identity{ID: "a"}) == HostKey(roster.Identity{Machine: "a"}) {
		t.Error("an instance has the same key as a machine that is named after its id")
	}
}
