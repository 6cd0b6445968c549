package roster_test

import (
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func selectionInventory(t *testing.T) *roster.Inventory {
	t.Helper()
	nas := &roster.Entry{
		Name:    "nas",
		Address: "192.0.2.1",
		Layers:  layers(&roster.Layer{Salt: parseYAML(t, "minion_opts: {grains: {roles: [backup, mail]}}")}),
	}
	config := roster.Config{
		IDShapes:    ec2Shapes,
		Hosts:       []*roster.Entry{nas},
		KeyedGroups: []roster.KeyedGroup{{Name: "env_{tag.Env}"}},
	}
	return resolve(t, config,
		providers.Instance{ID: "i-1", Name: "web-10", Tags: tags{"Env": "prod"}},
		providers.Instance{ID: "i-2", Name: "web-9", SecurityGroups: []string{"http", "ssh"}},
		providers.Instance{ID: "i-3", Name: "web-3", State: "stopped"},
		providers.Instance{ID: "i-4", Name: "db", Account: "1", Network: "prod"},
		providers.Instance{ID: "i-5", Name: "db", Account: "1", Network: "staging"},
		providers.Instance{ID: "i-6", Name: "copy-of-i-1"},
	)
}

// describe lists the parts of a selection that are not empty.
func describe(s *roster.Selection) string {
	var parts []string
	add := func(label string, values ...string) {
		if text := strings.Join(values, " "); text != "" {
			parts = append(parts, label+text)
		}
	}
	add("", names(s.Hosts))
	add("stopped: ", names(s.Stopped))
	add("absent: ", names(s.Absent))
	add("unmatched: ", s.Unmatched...)
	add("empty groups: ", s.EmptyGroups...)
	add("ambiguous ids: ", s.AmbiguousIDs...)
	add("shared name: ", s.AmbiguousName())
	return strings.Join(parts, "; ")
}

func TestSelect(t *testing.T) {
	inventory := selectionInventory(t)
	for target, want := range map[string]string{
		"web-*":                     "web-9 web-10; stopped: web-3",
		"web-3,web-9":               "web-9; stopped: web-3; absent: web-3; unmatched: web-3",
		"web-9,gone":                "web-9; absent: gone; unmatched: gone",
		"web-{8..9}":                "web-9; unmatched: web-8",
		"nas,gone and not go*":      "nas; unmatched: gone",
		"gone and zone=a":           "absent: gone; unmatched: gone",
		"web-* and not web-3,web-4": "web-9 web-10",
		"db":                        "db-i-4 db-i-5; shared name: db",
		"name=db":                   "db-i-4 db-i-5",
		"db and network=prod":       "db-i-4",
		"@env_prod or @env_qa":      "web-10; empty groups: env_qa",
		"copy-of-i-1":               "web-10; ambiguous ids: copy-of-i-1",
		"security_group=ssh":        "web-9",
		"S@192.0.2.0/24":            "nas",
		"G@roles:mail":              "nas",
		"G@cloud:tags:Env:PROD":     "web-10",
	} {
		if got := describe(mustSelect(t, inventory, target)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", target, got, want)
		}
	}
}

func TestSelectByFilter(t *testing.T) {
	filters := roster.Filters{"failed": func(h *roster.Host) bool { return h.Name == "web-9" }}
	selection, err := selectionInventory(t).Select("@failed or nas", filters)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := describe(selection), "nas web-9"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestKeepReportsOnlyNamedHostsAsAbsent(t *testing.T) {
	selection := mustSelect(t, selectionInventory(t), "nas,web-9,web-1*")
	selection.Keep(func(h *roster.Host) bool { return h.Name == "nas" }, "it is left out")
	if got, want := describe(selection), "nas; absent: web-9"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	if got := selection.Absent[0].Problem; got != "it is left out" {
		t.Errorf("got the problem %q", got)
	}
}
