package tasks

import (
	"regexp"
	"strings"
	"testing"
)

func TestTemplates(t *testing.T) {
	data := map[string]any{"vars": map[string]any{
		"off":  false,
		"null": nil,
		"text": "{{ 1 }}",
		"list": []any{map[string]any{"k": "no"}},
	}}
	for source, want := range map[string]string{
		`{{ .vars.text }}`:                                                      "{{ 1 }}",
		`{{ .vars.a.b | default 1 }}`:                                           "1",
		`{{ default 2 .vars.null }}`:                                            "2",
		`{{ .vars.off | default true }}`:                                        "false",
		`{{ toYaml .vars.list }}`:                                               `- "k": "no"`,
		`{{ if .vars.a | default false }}x{{end}}`:                              "",
		`{{ index .vars "list" 0 "k" }}`:                                        "no",
		`{{ index .vars "a" "b" | default 1 }}`:                                 "1",
		`{{ default 1 (index .vars "a") }}`:                                     "1",
		`{{ or (index .vars "a") 1 }}`:                                          "1",
		`{{ if eq (index .vars "a") "x" }}{{ else }}1{{ end }}`:                 "1",
		`{{ with index .vars "a" }}x{{ else }}1{{ end }}`:                       "1",
		`{{ $a := index .vars "a" }}{{ if $a }}{{ $a }}{{ end }}`:               "",
		`{{ range $e := .vars.list }}{{ $e.z | default $.vars.text }}{{ end }}`: "{{ 1 }}",

		"\n{{ .vars.a }}":  `error: f:2:8: at <.vars.a>: map has no entry for key "a"`,
		`{{ .vars.null }}`: "error: f:1:3: at <required>: error calling required: the value is missing or null",
		`{{ index .vars "a-b" }}`: `error: f:1:3: at <index .vars "a-b">: error calling index: ` +
			`there is no entry for the key "a-b"`,
		`{{ index .vars "a" | default (index .vars "b") | toYaml }}`: "error: f:1:30: at <index",
		`{{ with index .vars "a" | toYaml }}{{ . }}{{ end }}`:        "error: f:1:8: at <index",
		`{{ range index .vars "usres" }}x{{ end }}`:                  "error: f:1:9: at <index",
		`{{ index .vars "a" | toYaml }}`:                             "error: f:1:3: at <index",
		`{{ $a := index .vars "a" }}{{ range $a }}x{{ end }}`:        "error: f:1:9: at <index",
		`{{ if true }}{{ toJson (index .vars "a") }}{{ end }}`:       "error: f:1:24: at <index",
		`{{ quote .vars.null }}`:                                     "error: f:1:3: at <quote .vars.null>",
		`{{ if .vars.a }}{{ end}}`:                                   "error: f:1:11: at <.vars.a>",
		`{{ nope }}`:                                                 `error: f:1: function "nope" not defined`,
	} {
		var out []byte
		r, err := newRenderer("f", source)
		if err == nil {
			out, err = r.render(data)
		}
		ok := err == nil && string(out) == want
		if message, wantErr := strings.CutPrefix(want, "error: "); wantErr {
			ok = err != nil && strings.HasPrefix(err.Error(), message)
		}
		if !ok {
			t.Errorf("%s: got %q, %v; want %s", source, out, err, want)
		}
	}
}

// FuzzTemplates checks that a missing value is never printed as "<no value>", as plain text/template does.
func FuzzTemplates(f *testing.F) {
	f.Add(`{{ with .vars.list }}{{ (index . 0).k | default 1 }}{{ else }}{{ $a := .vars.null }}{{ $a }}{{ end }}`)
	f.Add(`{{ define "x" }}{{ .null }}{{ end }}{{ range $k, $v := .vars }}{{ toJson $v }}{{ end }}{{ template "x" .vars }}`)
	data := map[string]any{"vars": map[string]any{"null": nil, "list": []any{map[string]any{"k": "no"}}}}
	// Skip templates that could run for very long, or that spell out "no value" themselves.
	skipped := regexp.MustCompile(`\d{3}|\d[eExX_pP]|'|no value|` +
		`(?s:range.*range.*range)|(?s:(template|block).*(template|block))`)
	f.Fuzz(func(t *testing.T, source string) {
		r, err := newRenderer("f", source)
		if err != nil || skipped.MatchString(source) {
			return
		}
		if out, err := r.render(data); err == nil && strings.Contains(string(out), "<no value>") {
			t.Errorf("got %q", out)
		}
	})
}
