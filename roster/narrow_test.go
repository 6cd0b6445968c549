package roster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func TestCloudNames(t *testing.T) {
	config := roster.Config{IDShapes: ec2Shapes}
	for target, want := range map[string]string{
		"web-1":               "*web*1",
		"db,web-* and zone=a": "*db *web*",
		"web-[12]x":           "*web*",
		"web* and not gate":   "*gate *web*",
		"web-i-0a*":           "*web *web*i*0a*", // also finds a duplicate "web" that is shown with its id
		"db,web-i-0?*":        "*db *web *web*i*0*",
		"db,web-i-0[ab]c":     "*db *web *web*i*0*",
		"web or zone=a":       "",
		"i-0a":                "",
		"web-i-0a":            "",
		"*":                   "",
	} {
		if got := strings.Join(config.CloudNames(target), " "); got != want {
			t.Errorf("%s: got %q, want %q", target, got, want)
		}
	}
}

func TestConfigsThatPreventANarrowListing(t *testing.T) {
	for name, config := range map[string]roster.Config{
		"no id shapes":   {},
		"needs every id": {IDShapes: ec2Shapes, NeedsEveryID: true},
		"name_from":      {IDShapes: ec2Shapes, Providers: []*roster.Provider{{NameFrom: []string{"tag.Role"}}}},
	} {
		if got := config.CloudNames("web"); got != nil {
			t.Errorf("%s: CloudNames = %q", name, got)
		}
		if got := config.CloudFacts("web and zone=a"); got != nil {
			t.Errorf("%s: CloudFacts = %q", name, got)
		}
	}
}

func TestCloudFacts(t *testing.T) {
	config := roster.Config{
		IDShapes:    ec2Shapes,
		Groups:      []roster.Group{group("front", "tag.Role={web,api}"), group("role_db", "zone=a")},
		KeyedGroups: []roster.KeyedGroup{{Name: "role_{tag.Role}"}},
	}
	for target, want := range map[string]string{
		"@front and zone=a":  "map[tag.Role:[web api] zone:[a]]",
		"@role_db":           "map[]", // the keyed group may add hosts in other zones
		"zone=a and not i-1": "map[]",
		"zone=a*":            "map[]",
	} {
		if got := fmt.Sprint(config.CloudFacts(target)); got != want {
			t.Errorf("%s: got %s, want %s", target, got, want)
		}
	}
}

func TestSameNamePatterns(t *testing.T) {
	var fleet []providers.Instance
	for i := range 201 {
		fleet = append(fleet, providers.Instance{ID: fmt.Sprint("i-", i), Name: fmt.Sprint("web-", i)})
	}
	inventory := resolve(t, roster.Config{}, fleet...)
	for target, want := range map[string]string{
		"cloud_name=web-7 and not db": "*db *web*7",
		"cloud_name=web-*":            "*web*", // too many hosts for one pattern each
	} {
		if got := strings.Join(mustSelect(t, inventory, target).SameNamePatterns(), " "); got != want {
			t.Errorf("%s: got %q, want %q", target, got, want)
		}
	}
}

func TestSelectionNeedsWholeFleet(t *testing.T) {
	config := roster.Config{
		IDShapes:    ec2Shapes,
		Hosts:       []*roster.Entry{{Name: "db", Layers: layers(viaLayer("gate"))}},
		KeyedGroups: []roster.KeyedGroup{{Name: "role_{tag.Role}"}},
	}
	inventory := resolve(t, config,
		providers.Instance{ID: "i-1", Name: "web"},
		providers.Instance{ID: "i-2", Name: "db"},
		providers.Instance{ID: "i-3", Name: "copy-of-i-9"},
		providers.Instance{ID: "i-4", Name: "old-1", State: "stopped"},
	)
	for target, want := range map[string]bool{
		"web":      false,
		"gone":     false,
		"old-1":    false,
		"gone-1":   true, // may be NAME-ID
		"db":       true, // has a jump host
		"copy-*":   true, // i-9 may exist
		"@role_qa": true,
	} {
		if got := mustSelect(t, inventory, target).NeedsWholeFleet(); got != want {
			t.Errorf("%s: got %t, want %t", target, got, want)
		}
	}
}
