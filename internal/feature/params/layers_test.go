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
	for i, want := range []string{"[defaults any n region/north]", "[defaults any n region/north id/web id-entry id/id1 id/old-id1 id/web-id1]"} {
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

func TestSources(t *testing.T) {
	for name, c := range map[string]struct {
		sources string
		files   map[string]string
		want    string
	}{
		"a var chooses a layer for each item": {"[vars.roles]", map[string]string{
			"defaults.yaml": "values: {roles: [db, ../defaults, web], x: 0}", "vars.roles/web.yaml": "values: {x: web}", "vars.roles/db.yaml": "values: {x: db, y: db}",
		}, `{"roles":["db","../defaults","web"],"x":"web","y":"db"}`},
		"only the layers so far count": {"[vars.a.b, id]", map[string]string{
			"id/web.yaml": "values: {a: {b: late}}", "vars.a.b/late.yaml": "values: {x: 1}",
		}, `{"a":{"b":"late"}}`},
		"a map chooses nothing": {"[vars.a]", map[string]string{"defaults.yaml": "values:\n  a: {b: c}"}, "defaults.yaml:2: vars.a chooses files"},
		"JSON": {"[id]", map[string]string{
			"defaults.json": "{\"values\": {\"a\": \"\\ud83d\\ude00\",\n\t\"b\": 1}}", "id.json": `{"w*": {"b": 2}}`, "id/web.json": `{"values": {"c": null}}`,
		}, `{"a":"😀","b":2,"c":null}`},
		"JSON beside YAML": {"[id]", map[string]string{"defaults.json": `{"values": {"a": 1}}`, "defaults.yaml": "values: {b: 2}"}, "both exist"},
		"a login could override": {"[os_family, id]", map[string]string{
			"defaults.yaml":         "values: {pkg: httpd, port: 80, app: {user: a}, pinned: 1}",
			"os_family/Debian.yaml": "values: {pkg: apache2, app: {user: b}, pinned: 2}",
			"id/web.yaml":           "values: {app: {mode: c}, pinned: 3}",
		}, `{"pinned":3,"port":80}`},
		"or choose another file": {"[os, vars.theme]", map[string]string{
			"defaults.yaml":        "values: {theme: light, color: white, port: 80}",
			"os.yaml":              "Ubuntu: {theme: dark}",
			"vars.theme/dark.yaml": "values: {color: black}",
		}, `{"port":80}`},
		"an entry may be bare":     {"[region]", map[string]string{"region.yaml": "north: {pkg: a}\n'n*': {values: {svc: b}}"}, `{"pkg":"a","svc":"b"}`},
		"but not half bare":        {"[region]", map[string]string{"region.yaml": "north: {pkg: a, strategy: overwrite}"}, `unknown key "pkg"`},
		"a layer is not an entry":  {"[region]", map[string]string{"region.yaml": "values: {pkg: a}"}, "region.yaml:1: this file's keys are the values of a fact"},
		"the classifier, if named": {"[classifier, id]", map[string]string{"id/web.yaml": "values: {b: 2}"}, `{"a":"web","b":2}`},
		"and not otherwise":        {"[id]", map[string]string{"id/web.yaml": "values: {b: 2}"}, `{"b":2}`},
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
