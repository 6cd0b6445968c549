package roster_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func TestGroupsMayNameGroupsInAnyOrder(t *testing.T) {
	config := roster.Config{Groups: []roster.Group{
		group("outer", "@inner or db"),
		group("rest", "not @outer"),
		group("inner", "@web and not web-b"),
		group("web", "web-*"),
	}}
	inventory := resolve(t, config,
		providers.Instance{ID: "1", Name: "db"},
		providers.Instance{ID: "2", Name: "web-a"},
		providers.Instance{ID: "3", Name: "web-b"},
	)
	for name, want := range map[string]string{"db": "outer", "web-a": "inner outer web", "web-b": "rest web"} {
		if got := strings.Join(selectOne(t, inventory, name).Groups, " "); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestAgeGroupsAndParentsAreSelectableButNotListed(t *testing.T) {
	config := roster.Config{
		Groups:      []roster.Group{group("old", "age>1d"), group("old_web", "@old and web")},
		KeyedGroups: []roster.KeyedGroup{{Name: "zone_{zone}", Parent: "zones"}},
	}
	inventory := resolve(t, config,
		providers.Instance{ID: "1", Name: "web", Zone: "a", Launched: "1999-01-01T00:00:00Z"})
	for _, target := range []string{"@old", "@old_web", "@zones"} {
		if got := selectOne(t, inventory, target).Groups; !slices.Equal(got, []string{"zone_a"}) {
			t.Errorf("%s: the host lists the groups %q", target, got)
		}
	}
}
