package roster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

var exclusionFleet = []providers.Instance{
	{ID: "i-1", Name: "web-1", Region: "us-east-1", Zone: "us-east-1a", Tags: tags{"Role": "web", "Env": "prod"}},
	{ID: "i-2", Name: "web-2", Tags: tags{"Role": "web", "Team": "ops"}},
	{ID: "i-3", Name: "gate", Tags: tags{"Role": "bastion", "team": "ops"}},
	{ID: "i-4", Name: "old", State: "stopped"},
}

func TestCheckExclusions(t *testing.T) {
	config := roster.Config{Groups: []roster.Group{group("nobody", "nothing"), group("rest", "not tag.Role=bastoin")}}
	inventory := resolve(t, config, exclusionFleet...)
	const noMatch = "matches no host, so it excludes nothing"
	for _, c := range []struct {
		target string
		typed  string // the error for a target on the command line
		inFile string // the error for a target in a file
	}{
		{target: "not gate"},
		{target: "not old"},
		{target: "not? tag.Role=bastoin"},
		{target: "not tag.Env={prod,production}"},
		{target: "not (tag.Team=ops or tag.team=ops)"},
		{target: "not web-3", typed: noMatch},
		{target: "not @nobody", typed: noMatch},
		{target: "not region=us-west-1", typed: noMatch},
		{target: "not zone=us-east-1c", typed: noMatch},
		{target: "tag.Env!=dev", typed: "write 'tag.Env=* and not? tag.Env=dev'"},
		{target: "@rest", typed: "did you mean tag.Role=bastion?", inFile: "did you mean tag.Role=bastion?"},
		{target: "not tag.Evn=prod", typed: "did you mean tag.Env=prod?", inFile: "did you mean tag.Env=prod?"},
		{target: "not region=us-esat-1", typed: "mean region=us-east-1?", inFile: "mean region=us-east-1?"},
		{target: "not tag.Team=ops", typed: "does not exclude gate", inFile: "does not exclude gate"},
		{target: "not? G@kernel:Linux", typed: "kernel is not defined", inFile: "kernel is not defined"},
		{target: "not G@os:Debian", typed: "os is read from each host", inFile: "os is read from each host"},
	} {
		typed := config.Exclusions(roster.Rule{Target: *setting(c.target), Strict: true})
		inFile := config.Exclusions(roster.Rule{Target: *setting(c.target)})
		evidence := roster.Evidence{Selected: mustSelect(t, inventory, c.target).Hosts}
		checkError(t, c.target+", typed", typed.Check(inventory, evidence), c.typed)
		checkError(t, c.target+", in a file", inFile.Check(inventory, evidence), c.inFile)

		evidence.Partial = true
		checkError(t, c.target+", typed for part of the fleet", typed.Check(inventory, evidence), c.inFile)
	}
}

func TestTyposInConfigRules(t *testing.T) {
	varsFrom := &roster.Layer{VarsFrom: setting([]roster.VarFrom{{Name: "a", Patterns: []string{"tag.Rloe"}}})}
	const (
		wantValue = "did you mean tag.Role=bastion?"
		wantKey   = "no host has tag.Rloe; did you mean tag.Role?"
	)
	for name, c := range map[string]struct {
		config roster.Config
		want   string
	}{
		"only": {
			roster.Config{Providers: []*roster.Provider{{Name: "p", Only: setting("tag.Role!=bastoin")}}},
			wantValue,
		},
		"match":       {roster.Config{Profiles: []*roster.Profile{{Match: setting("tag.Role!=bastoin")}}}, wantValue},
		"via":         {roster.Config{Defaults: layers(viaLayer("tag.Role!=bastoin"))}, wantValue},
		"group":       {roster.Config{Groups: []roster.Group{group("g", "tag.Role!=bastoin")}}, wantValue},
		"vars_from":   {roster.Config{Defaults: layers(varsFrom)}, wantKey},
		"keyed group": {roster.Config{KeyedGroups: []roster.KeyedGroup{{Name: "r_{tag.Rloe}"}}}, wantKey},
		"unused tag":  {roster.Config{KeyedGroups: []roster.KeyedGroup{{Name: "b_{tag.Backup}"}}}, ""},
	} {
		exclusions := c.config.Exclusions(slices.Concat(c.config.Rules(), c.config.GroupRules())...)
		err := exclusions.Check(resolve(t, c.config, exclusionFleet...), roster.Evidence{})
		checkError(t, name, err, c.want)
	}
}

func TestExclusionByAFactThatTheRosterFileLacks(t *testing.T) {
	var config roster.Config
	inventory, err := config.ResolveEntries([]*roster.Entry{{Name: "web", Address: "192.0.2.1"}})
	if err != nil {
		t.Fatal(err)
	}
	err = config.Exclusions(roster.Rule{Target: *setting("not? lifecycle=spot")}).Check(inventory, roster.Evidence{})
	checkError(t, "Check", err, "the roster file does not record lifecycle")
}

func TestQueriesForExclusions(t *testing.T) {
	config := roster.Config{IDShapes: ec2Shapes}
	inventory := resolve(t, config, exclusionFleet...)
	canFilter := func(fact string) bool { return fact == "tag.Role" }
	for _, c := range []struct {
		target, names, facts string
		wholeFleet           bool
	}{
		{target: "not gate", names: "*gate"},
		{target: "not mail", names: "*mail", wholeFleet: true},
		{target: "not? mail"},
		{target: "not i-3"},
		{target: "not tag.Role=web not tag.Role=bastion", facts: "map[tag.Role:[bastion web]]"},
		{target: "not tag.Role=mail", facts: "map[tag.Role:[mail]]", wholeFleet: true},
		{target: "not tag.Env=dev"},
		{target: "not tag.Env=prdo", wholeFleet: true},
	} {
		exclusions := config.Exclusions(roster.Rule{Target: *setting(c.target)})
		if got := strings.Join(exclusions.CloudNames(), " "); got != c.names {
			t.Errorf("%s: CloudNames = %q, want %q", c.target, got, c.names)
		}
		facts := ""
		for _, query := range exclusions.CloudQueries(canFilter) {
			facts += fmt.Sprint(query.Facts)
		}
		if facts != c.facts {
			t.Errorf("%s: CloudQueries = %q, want %q", c.target, facts, c.facts)
		}
		if got := exclusions.NeedsWholeFleet(inventory, canFilter); got != c.wholeFleet {
			t.Errorf("%s: NeedWholeFleet = %t", c.target, got)
		}
	}
}
