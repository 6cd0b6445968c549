package roster_test

import (
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func resolveOne(t *testing.T, c roster.Config) (*roster.Host, error) {
	t.Helper()
	in := providers.Instance{
		ID: "i-1", Name: "web", State: providers.StateRunning, Zone: "eu-1a", PrivateIP: "10.0.0.1", NetworkTags: []string{"http", "ssh"},
		Tags: map[string]string{"Roles": "a,,b", "Empty": "", "Odd": "1 {zone}é"},
	}
	c.Providers = []*roster.Provider{{Name: "p"}}
	inventory, err := c.Resolve([]roster.Listing{{Source: roster.Source{Provider: "p"}, Instances: []providers.Instance{in}}})
	if err != nil {
		return nil, err
	}
	all, err := inventory.Select("*", nil)
	return all.Hosts[0], err
}

func TestKeyedGroups(t *testing.T) {
	for _, c := range []struct {
		roster.KeyedGroup
		want string
	}{
		{roster.KeyedGroup{Name: "{zone|upper}"}, "EU_1A"},
		{roster.KeyedGroup{Name: "{tag.Odd}"}, "___zone_é"},
		{roster.KeyedGroup{Name: "{network_tag}_{zone}"}, "http_eu_1a ssh_eu_1a"},
		{roster.KeyedGroup{Name: "x{tag.Missing}", IfEmpty: "none"}, ""},
		{roster.KeyedGroup{Name: "x{tag.Empty}"}, ""},
		{roster.KeyedGroup{Name: "r_{tag.Roles}", Split: ",", IfEmpty: "none_in_{zone}"}, "none_in_eu_1a r_a r_b"},
		{roster.KeyedGroup{Name: "has_{key}"}, "has_Empty has_Odd has_Roles"},
		{roster.KeyedGroup{Name: "fixed", Match: &roster.Setting[string]{Value: "zone=us-*"}}, ""},
	} {
		h, err := resolveOne(t, roster.Config{KeyedGroups: []roster.KeyedGroup{c.KeyedGroup}})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(h.Groups, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.Name, got, c.want)
		}
		for _, group := range h.Groups {
			if !c.MayMake(group) {
				t.Errorf("%s made %s, which a target could not name", c.Name, group)
			}
		}
	}
}

func TestMistakesInKeyedGroups(t *testing.T) {
	for want, g := range map[string]roster.KeyedGroup{
		"needs a name": {}, "pair up": {Name: "{zone"}, "exactly one fact": {Name: "{zone}{type}", Split: ","},
		`unknown fact "key"`: {Name: "{zone}", Parent: "{key}"}, `unknown fact "age"`: {Name: "{age}"},
	} {
		if _, err := resolveOne(t, roster.Config{KeyedGroups: []roster.KeyedGroup{g}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", g, err, want)
		}
	}
}

func TestVarsFromRankWithTheirLayer(t *testing.T) {
	from := []roster.VarFrom{
		{Name: "a", Patterns: []string{"tag.Missing", "in-{zone}"}},
		{Name: "b", Patterns: []string{"zone"}},
		{Name: "c", Patterns: []string{"tag.Missing"}},
	}
	h, err := resolveOne(t, roster.Config{Defaults: []*roster.Layer{
		{VarsFrom: &roster.Setting[[]roster.VarFrom]{Value: from}},
		{Vars: &tree.Node{Kind: tree.Map, Items: []*tree.Node{{Kind: tree.String, Key: "b", Text: "stronger"}}}},
	}})
	if err != nil || h.Vars.String() != `{"a":"in-eu-1a","b":"stronger"}` {
		t.Errorf("got %v, %v", h, err)
	}
}
