package yamlfile

import (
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
	node, err := parseJSONText("{\n\t\"a\": {\r\n\"b\":\n1.10, \"c\": \"\\ud83d\\ude00\"}}")
	if b := node.Get("a", "b"); err != nil || b.Text != "1.10" || b.Origin.Line != 3 || node.Get("a", "c").Text != "😀" {
		t.Errorf("got %s, %v", node, err)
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
		if _, err := parseJSONText(text); !errorContains(err, want) || errorContains(err, "hunter2") {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

// FuzzJSON checks that parseJSON and the standard library agree on what is valid JSON.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a": [1, -2e3, true, null, {"b": "\n"}]}`)
	for text := range jsonMistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		node, err := parseJSONText(text)
		if strings.TrimSpace(text) == "" || errorContains(err, "repeated") || errorContains(err, "limit") {
			return
		}
		valid := json.Valid([]byte(text)) && utf8.ValidString(text)
		if valid != (err == nil) || valid && !json.Valid([]byte(node.String())) {
			t.Errorf("got %s, %v", node, err)
		}
	})
}
