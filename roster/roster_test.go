package roster_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/testkit/seeded"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func TestNamesAreSafeUniqueAndIndependentOfOrder(t *testing.T) {
	name := rapid.OneOf(seeded.Text(), rapid.SampledFrom([]string{"", "web", "web!", "web-", "i-1", "web-i-0", "web-i-0-i-1"}))
	rapid.Check(t, func(t *rapid.T) {
		var instances []providers.Instance
		for i, name := range rapid.SliceOfN(name, 1, 9).Draw(t, "names") {
			instances = append(instances, providers.Instance{ID: fmt.Sprint("i-", i), Name: name, State: providers.StateRunning, PrivateIP: "10.0.0.1"})
		}
		namesOf := func(instances []providers.Instance) map[string]string {
			config := roster.Config{
				Providers: []*roster.Provider{{Name: "p"}},
				IDShapes:  map[string]providers.IDShape{"": {Prefix: "i-", Digits: "0123456789"}},
			}
			inventory, err := config.Resolve([]roster.Listing{{Source: roster.Source{Provider: "p"}, Instances: instances}})
			if err != nil {
				t.Fatal(err)
			}
			all, _ := inventory.Select("*", nil)
			names := map[string]string{}
			for _, h := range all.Hosts {
				names[h.Instance.ID] = h.Name
				for _, form := range []string{h.Name, h.Key(), h.Instance.ID} {
					if sel, err := inventory.Select(`"`+form+`"`, nil); err != nil || len(sel.Hosts) != 1 || sel.Hosts[0] != h || !netname.IsAddress(form) {
						t.Fatalf("%q is unsafe, or does not select just its host: %v", form, err)
					}
				}
			}
			return names
		}
		if a, b := namesOf(instances), namesOf(rapid.Permutation(instances).Draw(t, "order")); !maps.Equal(a, b) || len(a) != len(instances) {
			t.Fatalf("got %v, and then %v", a, b)
		}
	})
}

func TestMerge(t *testing.T) {
	parse := func(s string) *tree.Node {
		d, err := yamlfile.Parse("f", []byte(s), yamlfile.MaxSize)
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	const (
		a = "{d: {x: 1, y: 1, l: [1,2]}, l: [1,2], s: a, oa: 1}"
		b = "{d: {y: 2, z: 2, l: [2,3]}, l: [2,3], s: b, ob: 2}"
	)
	for _, c := range []struct {
		base, over string
		rule       tree.MergeRule
		want       string
	}{
		{a, b, tree.MergeRule{}, "{d: {x: 1, y: 2, z: 2, l: [2,3]}, l: [2,3], s: b, oa: 1, ob: 2}"},
		{a, b, tree.MergeRule{Lists: true}, "{d: {x: 1, y: 2, z: 2, l: [1,2,3]}, l: [1,2,3], s: b, oa: 1, ob: 2}"},
		{a, b, tree.MergeRule{Overwrite: true}, "{d: {y: 2, z: 2, l: [2,3]}, l: [2,3], s: b, oa: 1, ob: 2}"},
		{a, b, tree.MergeRule{Overwrite: true, Lists: true}, "{d: {y: 2, z: 2, l: [2,3]}, l: [2,3], s: b, oa: 1, ob: 2}"},
		{"{a: 1, m: {k: v}, t: {k: v}}", "{a: null, m: {}, t: 1}", tree.MergeRule{}, "{a: null, m: {k: v}, t: 1}"},
		{"{a: [1], b: [1,1]}", "{a: [], b: [2,2,1]}", tree.MergeRule{Lists: true}, "{a: [1], b: [1,1,2,2]}"},
	} {
		base := parse(c.base)
		if got := tree.Merge(base, parse(c.over), c.rule); got.String() != parse(c.want).String() || base.String() != parse(c.base).String() {
			t.Errorf("%+v: got %s, and the base is now %s", c, got, base)
		}
	}
}

func TestSecretsAreNeverPrinted(t *testing.T) {
	h := &roster.Host{Password: "hunter2"}
	encoded, _ := json.Marshal(h)
	if shown := fmt.Sprintf("%v %+v %#v %s %q %s", h, h, h, h.Password, h.Password, encoded); strings.Contains(shown, "hunter2") {
		t.Error(shown)
	}
}
