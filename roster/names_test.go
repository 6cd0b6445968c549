package roster_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/testkit/seeded"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func TestNamesAreSafeUniqueAndIndependentOfOrder(t *testing.T) {
	colliding := []string{"", "web", "web!", "web-", "i-1", "web-i-0", "web-i-0-i-1"}
	name := rapid.OneOf(seeded.Text(), rapid.SampledFrom(colliding))
	rapid.Check(t, func(t *rapid.T) {
		var instances []providers.Instance
		for i, name := range rapid.SliceOfN(name, 1, 9).Draw(t, "names") {
			instances = append(instances, providers.Instance{ID: fmt.Sprint("i-", i), Name: name})
		}
		inOrder := checkedNames(t, instances)
		shuffled := checkedNames(t, rapid.Permutation(instances).Draw(t, "order"))
		if !maps.Equal(inOrder, shuffled) || len(inOrder) != len(instances) {
			t.Fatalf("got %v, and then %v", inOrder, shuffled)
		}
	})
}

// checkedNames returns each host's name by its id. It checks that the name, the key and the id are safe to use as an
// address, and that each of them selects only that host.
func checkedNames(t *rapid.T, instances []providers.Instance) map[string]string {
	config := roster.Config{
		Providers: []*roster.Provider{{Name: "p"}},
		IDShapes:  map[string]providers.IDShape{"": {Prefix: "i-", Digits: "0123456789"}},
	}
	inventory, err := config.Resolve([]roster.Listing{listing("p", instances...)})
	if err != nil {
		t.Fatal(err)
	}
	all, _ := inventory.Select("*", nil)
	byID := map[string]string{}
	for _, h := range all.Hosts {
		byID[h.Instance.ID] = h.Name
		for _, form := range []string{h.Name, h.Key(), h.Instance.ID} {
			if !netname.IsAddress(form) {
				t.Fatalf("%q is unsafe", form)
			}
			selection, err := inventory.Select(`"`+form+`"`, nil)
			if err != nil || !slices.Equal(selection.Hosts, []*roster.Host{h}) {
				t.Fatalf("%q does not select only its host: %v", form, err)
			}
		}
	}
	return byID
}

func TestInstanceName(t *testing.T) {
	for _, c := range []struct {
		cloudName string
		nameFrom  []string
		want      string
	}{
		{cloudName: "Build Box", want: "Build-Box"},
		{cloudName: "--a // b.c_d", want: "a-b.c_d"},
		{cloudName: "東京-1", want: "東京-1"},
		{cloudName: "!!", want: "i-1"},
		{cloudName: "x", nameFrom: []string{"{tag.Role}-{zone}"}, want: "web-eu-1a"},
		{cloudName: "x", nameFrom: []string{"tag.Missing", "tag.Role"}, want: "web"},
		{cloudName: "x", nameFrom: []string{"tag.Missing"}, want: "i-1"},
	} {
		config := roster.Config{Providers: []*roster.Provider{{Name: "p", NameFrom: c.nameFrom}}}
		in := providers.Instance{ID: "i-1", Name: c.cloudName, Zone: "eu-1a", Tags: tags{"Role": "web"}}
		if got := selectOne(t, resolve(t, config, in), "*").Name; got != c.want {
			t.Errorf("%q with name_from %q: got %q, want %q", c.cloudName, c.nameFrom, got, c.want)
		}
	}
}
