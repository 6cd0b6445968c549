package roster_test

import (
	"testing"

	"github.com/cloudroster/roster/roster"
)

func TestConfigCheck(t *testing.T) {
	for _, c := range []struct {
		config roster.Config
		want   string
	}{
		{roster.Config{Groups: []roster.Group{group("a", "@b"), group("b", "web")}}, ""},
		{roster.Config{Groups: []roster.Group{group("a", "@b"), group("b", "@a")}}, "groups form a loop: a -> b -> a"},
		{roster.Config{Groups: []roster.Group{group("front", "@frnt")}}, `unknown group "frnt"; did you mean "front"?`},
		{roster.Config{Groups: []roster.Group{group("a", "zoen=x")}}, `unknown fact "zoen"; did you mean "zone"?`},
		{roster.Config{Groups: []roster.Group{group("a", "os=Debian")}}, "it is read from each host"},
		{roster.Config{Hosts: []*roster.Entry{{Name: "db", Profile: "x"}}}, `host db: unknown profile "x"`},
		{roster.Config{Providers: []*roster.Provider{{NameFrom: []string{"{zoen}"}}}}, `unknown fact "zoen"`},
		{roster.Config{Providers: []*roster.Provider{{Only: setting("age>1d")}}}, "only cannot test age"},
		{roster.Config{Profiles: []*roster.Profile{{Match: setting("profile=x")}}}, "match is tested before profiles"},
		{
			roster.Config{Groups: []roster.Group{group("old", "age>1d")}, Defaults: layers(viaLayer("@old"))},
			"via cannot test age",
		},
	} {
		checkError(t, "Check", c.config.Check(), c.want)
	}
}

func TestCheckTarget(t *testing.T) {
	config := roster.Config{
		Groups:      []roster.Group{group("front", "web")},
		KeyedGroups: []roster.KeyedGroup{{Name: "role_{tag.Role}"}},
	}
	for target, want := range map[string]string{
		"@front or @failed": "",
		"@role_anything":    "",
		"tag.Anything=x":    "",
		"@role_a-b":         "unknown group", // a keyed group's name cannot contain '-'
		"@lost":             "unknown group",
		"Role=web":          `did you mean "tag.Role"?`,
	} {
		checkError(t, target, config.CheckTarget(target, []string{"failed"}), want)
	}
}
