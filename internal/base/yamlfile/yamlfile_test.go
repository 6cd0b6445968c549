package yamlfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/testkit/seeded"
)

func parse(content string) (*tree.Node, error) {
	text, err := ReadText("f", strings.NewReader(content), MaxSize)
	if err != nil {
		return nil, err
	}
	return Parse("f", text, MaxSize)
}

func errorContains(err error, text string) bool {
	return err != nil && strings.Contains(err.Error(), text)
}

func TestEncodingsAndLayoutsGiveTheSameTree(t *testing.T) {
	const clean = "a:\n  on: true\n  007: \"no\"\n"
	const want = `{"a":{"007":"no","on":true}}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, content := range []string{
		clean, "\ufeff" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean),
		"---\n" + clean, clean + "...\n", clean + "---\n", "# note\n\n" + clean,
		strings.Replace(clean, "true", "Yes # why", 1), "a: {<<: [{on: ON, 007: x}, {on: off}], 007: 'no'}",
	} {
		if node, err := parse(content); err != nil || node.String() != want {
			t.Errorf("%q: got %s, %v", content, node, err)
		}
	}
}

func aliasBomb(item string) string {
	bomb := "a0: &a0 [" + strings.Repeat(item+", ", 9) + "]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return bomb
}

var mistakes = map[string]string{
	"a:\n  b:\u00a01\n  c: 2\n":         "f:3: this line or the one above holds a no-break space",
	"```yaml\na: 1\n```\n":              "f:1: this line is a Markdown fence",
	"a: 1\nb: 2\na: 3\n":                `f:3: the key "a" is repeated; it is also on line 1`,
	"a:\n  b: 1\n\tc: 2\n":              "f:3: a tab",
	"a: 1\n---\nb: 2\n":                 "f:2: a second YAML document",
	"a:\n  b: 1\n  c: 2\n d: hunter2\n": "f:4: not valid YAML",
	"a: 1\npw: *hunter2\n":              "f:2: a value starts with *",
	"a: 1\npw: **hunter2**\n":           "f:2: a value starts with a character that YAML reserves",
	"a: 1\npw: @hunter2\n":              "f:2: a value starts with a character that YAML reserves",
	"a: 1\npw: !hunter2\n":              "f:2: a value starts with !",
	"a: 1\npw: &hunter2\n":              "f:2: a value starts with &",
	"a: 1\npw: \"hunter2\nb: 2\n":       "f:2: not valid YAML",
	"a: 1\nb: caf\xe9\n":                "f:2: the text is not UTF-8",
	"a: 1\n{% if x %}\n":                "f:2: this line needs Jinja",
	"a: 1\nb: {{ x }}\n":                "f:2: this line needs Jinja",
	"a: &a [*a]\n":                      "limit of 100 levels",

	strings.Repeat("[", 101) + "x" + strings.Repeat("]", 101): "limit of 100 levels",
	strings.Repeat("[", 100_000):                              "limit of 100 levels",

	aliasBomb("x"): "with its aliases expanded, the file is past the limit of 1,500,000 keys and values",

	aliasBomb("some longer text"): "with its aliases expanded, the file is past the limit of 8 MiB",
}

func TestMistakesNameTheLineAndNoSecret(t *testing.T) {
	for content, want := range mistakes {
		if _, err := parse(content); !errorContains(err, want) || errorContains(err, "hunter2") {
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		}
	}
}

func TestLimitsAreExact(t *testing.T) {
	if _, err := parse(strings.Repeat("[", 100) + "x" + strings.Repeat("]", 100)); err != nil {
		t.Error(err)
	}
	if _, err := parse(strings.Repeat("#", MaxSize)); err != nil {
		t.Error(err)
	}
	if _, err := parse(strings.Repeat("#", MaxSize+1)); !errorContains(err, "limit of 8 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestWrittenStringsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := seeded.Text().Draw(t, "s")
		marshalled, err := Marshal(map[string]any{s: s})
		node, parseErr := parse(string(marshalled))
		if got := node.Get(s); err != nil || parseErr != nil || got == nil || got.Kind != tree.String || got.Text != s {
			t.Fatalf("%q read back as %s: %v, %v", marshalled, node, err, parseErr)
		}
	})
}

func FuzzParse(f *testing.F) {
	for content := range mistakes {
		f.Add(content[:min(len(content), 2000)])
	}
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := parse(content); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("the error names no file: %v", err)
		}
	})
}

func TestReadingInChunksEqualsReadingTheWholeFile(t *testing.T) {
	var body strings.Builder
	for i := 0; body.Len() < chunkSize*9/8; i++ {
		fmt.Fprintf(&body, "h%d:\n  host: %0100d\n  list:\n  - b\n", i, i)
	}
	describe := func(node *tree.Node) string { return fmt.Sprint(node.Key, node.Origin, node) }
	if _, ok, _ := convertInChunks("f", []byte("---\n"+body.String()), describe); !ok {
		t.Error("a plain file was not read in chunks")
	}
	for name, content := range map[string]string{
		"plain":           body.String(),
		"far alias":       "first: &a {x: 1}\n" + body.String() + "last: *a\n",
		"far repeat":      body.String() + "h0: again\n",
		"long string":     "first: \"\n" + body.String() + "\"\n",
		"second document": body.String() + "---\nlast: 1\n",
		"late mistake":    body.String() + "\tlast: 1\n",
	} {
		got, err := Entries("f", []byte(content), MaxSize, describe)
		whole, wholeErr := Parse("f", []byte(content), MaxSize)
		var want []string
		for _, node := range new(Decoder).Map(whole) {
			want = append(want, describe(node))
		}
		if !slices.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wholeErr) {
			t.Errorf("%s: got %d entries and %v, want %d and %v", name, len(got), err, len(want), wholeErr)
		}
	}
}

func TestParseWord(t *testing.T) {
	for word, want := range map[string]string{
		"web":      `"web"`,
		"":         `""`,
		"null":     `"null"`,
		"a: b # c": `"a: b # c"`,
		"8080":     "8080",
		"yes":      "true",
		"'yes'":    `"yes"`,
		"[a, 1]":   `["a",1]`,
		"{a: b}":   `{"a":"b"}`,
	} {
		if got, err := ParseWord("--var", word); err != nil || got.String() != want {
			t.Errorf("%q: got %s, %v; want %s", word, got, err, want)
		}
	}
}

func TestCheckRenderer(t *testing.T) {
	const needsJinja = ": this line needs Jinja, which roster does not run; render it"
	for text, want := range map[string]string{
		"a: 1":                         "<nil>",
		"# {{ x }}\na: 1":              "<nil>",
		"#!yaml\na: '{{ x }}'":         "<nil>",
		"#!/bin/sh\na: 1":              "<nil>",
		"a: 1\nb: '{{ x }}'":           "f:2" + needsJinja,
		"# {% if x %}":                 "f:1" + needsJinja,
		"#!jinja | yaml\na: '{{ x }}'": "f:2" + needsJinja,
		"#!py":                         "f:1: this file needs one of Salt's renderers, which roster does not run; render it",
	} {
		if got := fmt.Sprint(CheckRenderer("f", []byte(text), "render it")); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestMarshal(t *testing.T) {
	got, err := Marshal(map[string]any{
		"words": []string{"web", "/etc", "no", "y", "1.10"},
		"other": []any{nil, true, 1, tree.Numeral("1.10")},
	})
	const want = `other:
  - null
  - true
  - 1
  - 1.10
words:
  - web
  - /etc
  - "no"
  - "y"
  - "1.10"
`
	if err != nil || string(got) != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}
