package yamlfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cloudroster/roster/internal/base/tree"
)

func parseJSONText(text string) (*tree.Node, error) {
	return parseJSON([]byte(text), tree.Origin{File: "f", Line: 1})
}

func TestJSONKeepsLinesAndSpellings(t *testing.T) {
	d, err := parseJSONText("{\n\t\"a\": {\r\n\"b\":\n1.10, \"c\": \"\\ud83d\\ude00\"}}")
	if b := d.Get("a", "b"); err != nil || b.Text != "1.10" || b.Origin.Line != 3 || d.Get("a", "c").Text != "😀" {
		t.Errorf("got %s, %v", d, err)
	}
}

var jsonMistakes = map[string]string{
	"{\"a\": 1,\n\"a\": 2}":        `f:2: the key "a" is repeated`,
	"{\"a\": 1,\n\"pw\": hunter2}": "f:2: not valid JSON",
	"[1,]":                         "not valid JSON",
	"{} {}":                        "something follows its end",
	"[\"caf\xe9\"]":                "not UTF-8",
	strings.Repeat("[", 101):       "limit of 100 levels",
}

func TestMistakesInJSON(t *testing.T) {
	for text, want := range jsonMistakes {
		if _, err := parseJSONText(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

// FuzzJSON has the standard library for a witness of what is valid.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a": [1, -2e3, true, null, {"b": "\n"}]}`)
	for text := range jsonMistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := parseJSONText(text)
		if len(bytes.TrimSpace([]byte(text))) == 0 || err != nil && (strings.Contains(err.Error(), "repeated") || strings.Contains(err.Error(), "limit")) {
			return
		}
		if valid := json.Valid([]byte(text)) && utf8.ValidString(text); valid != (err == nil) || valid && !json.Valid([]byte(d.String())) {
			t.Errorf("got %s, %v", d, err)
		}
	})
}
