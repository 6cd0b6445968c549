package params

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
)

func TestLaterSourcesAndMoreSpecificNamesWin(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "web", Tags: map[string]string{"Role": "../defaults"}})
	w.Add(providers.Instance{Name: "id1"})
	w.Write("config.d/sources.yaml", "parameter_sources: [tag.Role, region, id]")
	layer := func(name string) string { return "{merge_lists: true, values: {order: [" + name + "]}}" }
	w.Write("parameters/defaults.yaml", layer("defaults"))
	w.Write("parameters/region.yaml", "'*': "+layer("any")+"\ns*: "+layer("s")+"\nn*: "+layer("n"))
	w.Write("parameters/id.yaml", "id1: "+layer("id-entry"))
	for _, name := range []string{"region/north", "id/web", "id/id1", "id/web-id1", "id/old-id1"} {
		w.Write("parameters/"+name+".yaml", layer(name))
	}
	hosts, err := Attach(t.Context(), w.Config(), w.Select(w.Open(), "*"))
	w.Check(err)
	for i, want := range []string{
		"[defaults any n region/north]",
		"[defaults any n region/north id/web id-entry id/id1 id/old-id1 id/web-id1]",
	} {
		if got := fmt.Sprint(hosts[i].Vars.Get("order").Value()); got != want {
			t.Errorf("%s: got %s, want %s", hosts[i].Name, got, want)
		}
	}
}

// varsOf returns the vars of the world's only host, as JSON.
func varsOf(ctx context.Context, w *fleettest.World) (string, error) {
	hosts, err := Attach(ctx, w.Config(), w.Select(w.Open(), "*"))
	if err != nil {
		return "", err
	}
	return hosts[0].Vars.String(), nil
}

func TestParameterSources(t *testing.T) {
	for name, c := range map[string]struct {
		sources string
		files   map[string]string
		// want is the vars as JSON, or part of the error.
		want string
	}{
		"a list var selects a layer for each item": {
			sources: "[vars.roles]",
			files: map[string]string{
				"defaults.yaml":       "values: {roles: [db, ../defaults, web], x: 0}",
				"vars.roles/web.yaml": "values: {x: web}",
				"vars.roles/db.yaml":  "values: {x: db, y: db}",
			},
			want: `{"roles":["db","../defaults","web"],"x":"web","y":"db"}`,
		},
		"a var source sees only the earlier layers": {
			sources: "[vars.a.b, id]",
			files: map[string]string{
				"id/web.yaml":        "values: {a: {b: late}}",
				"vars.a.b/late.yaml": "values: {x: 1}",
			},
			want: `{"a":{"b":"late"}}`,
		},
		"a var source cannot be a map": {
			sources: "[vars.a]",
			files:   map[string]string{"defaults.yaml": "values:\n  a: {b: c}"},
			want:    "defaults.yaml:2: vars.a chooses files",
		},
		"JSON files": {
			sources: "[id]",
			files: map[string]string{
				"defaults.json": "{\"values\": {\"a\": \"\\ud83d\\ude00\",\n\t\"b\": 1}}",
				"id.json":       `{"w*": {"b": 2}}`,
				"id/web.json":   `{"values": {"c": null}}`,
			},
			want: `{"a":"😀","b":2,"c":null}`,
		},
		"a JSON and a YAML file of the same name": {
			sources: "[id]",
			files: map[string]string{
				"defaults.json": `{"values": {"a": 1}}`,
				"defaults.yaml": "values: {b: 2}",
			},
			want: "both exist",
		},
		"a var that a host fact could override is left out": {
			sources: "[os_family, id]",
			files: map[string]string{
				"defaults.yaml":         "values: {pkg: httpd, port: 80, app: {user: a}, pinned: 1}",
				"os_family/Debian.yaml": "values: {pkg: apache2, app: {user: b}, pinned: 2}",
				"id/web.yaml":           "values: {app: {mode: c}, pinned: 3}",
			},
			want: `{"pinned":3,"port":80}`,
		},
		"a var that depends on a left-out var is left out": {
			sources: "[os, vars.theme]",
			files: map[string]string{
				"defaults.yaml":        "values: {theme: light, color: white, port: 80}",
				"os.yaml":              "Ubuntu: {theme: dark}",
				"vars.theme/dark.yaml": "values: {color: black}",
			},
			want: `{"port":80}`,
		},
		"an entry may omit the key values": {
			sources: "[region]",
			files:   map[string]string{"region.yaml": "north: {pkg: a}\n'n*': {values: {svc: b}}"},
			want:    `{"pkg":"a","svc":"b"}`,
		},
		"an entry cannot mix plain values with layer keys": {
			sources: "[region]",
			files:   map[string]string{"region.yaml": "north: {pkg: a, strategy: overwrite}"},
			want:    `unknown key "pkg"`,
		},
		"a source's file cannot be a single layer": {
			sources: "[region]",
			files:   map[string]string{"region.yaml": "values: {pkg: a}"},
			want:    "region.yaml:1: this file's keys are the values of a fact",
		},
		"the classifier is used if it is a source": {
			sources: "[classifier, id]",
			files:   map[string]string{"id/web.yaml": "values: {b: 2}"},
			want:    `{"a":"web","b":2}`,
		},
		"the classifier is ignored if it is not a source": {
			sources: "[id]",
			files:   map[string]string{"id/web.yaml": "values: {b: 2}"},
			want:    `{"b":2}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := fleettest.New(t)
			w.Add(providers.Instance{Name: "web"})
			w.Write("config.d/p.yaml", "parameter_sources: "+c.sources+`
tops: {command: 'printf "parameters: {a: %s, b: 1}"'}`)
			for name, content := range c.files {
				w.Write("parameters/"+name, content)
			}
			got, err := varsOf(t.Context(), w)
			if got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
}
