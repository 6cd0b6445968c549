package target

import (
	"testing"

	"pgregory.net/rapid"
)

func groupsOf(t *testing.T, texts map[string]string) Groups {
	return func(name string) *Target {
		if texts[name] == "" {
			return nil
		}
		return mustParse(t, texts[name])
	}
}

func TestRulesOut(t *testing.T) {
	groups := groupsOf(t, map[string]string{"amazon": "provider=aws"})
	for s, want := range map[string]bool{
		"provider=aws": true, "provider=aws and tag.Role=web": true, "provider!=gcp": true, "not provider=g*": true,
		"provider={aws,dev} or region=us-*": true, "@amazon": true, "not ( provider=gcp or web )": true,
		"provider=gcp": false, "provider=aws or tag.Role=web": false, "not @amazon": false, "web": false,
		"zone=a": false, "@failed": false, "not ( provider=gcp and web )": false,
	} {
		if got := mustParse(t, s).RulesOut(map[string]string{"provider": "gcp", "region": "eu-1"}, groups); got != want {
			t.Errorf("%s: got %t", s, got)
		}
	}
}

func TestATargetSelectsNothingThatItRulesOut(t *testing.T) {
	ruledOut := 0
	rapid.Check(t, func(t *rapid.T) {
		target := mustParse(t, "role!=b and "+someTarget(t, 3)+" or role=ab not "+someTarget(t, 2))
		for range 20 {
			s := someSubject(t)
			s["role"] = []string{someValue.Draw(t, "role")}
			if target.RulesOut(map[string]string{"role": s["role"][0]}, func(string) *Target { return nil }) {
				ruledOut++
				if target.Match(s) {
					t.Fatalf("it selects %v", s)
				}
			}
		}
	})
	if ruledOut == 0 {
		t.Error("nothing was ruled out")
	}
}
