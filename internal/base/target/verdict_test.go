package target

import (
	"testing"

	"pgregory.net/rapid"
)

func groupsOf(definitions map[string]string) Groups {
	return LazyGroups(func(name string) string { return definitions[name] })
}

// An osPending is a subject whose fact and grain "os" are not known yet.
type osPending struct{ fakeSubject }

func (osPending) FactPending(name string) bool    { return name == "os" }
func (osPending) GrainPending(path []string) bool { return path[0] == "os" }

func TestDecide(t *testing.T) {
	groups := groupsOf(map[string]string{"debian": "os=Debian"})
	s := osPending{fakeSubject{"name": {"web"}, "groups": {"front"}}}
	for text, want := range map[string]Verdict{
		"web":               Always,
		"db":                Never,
		"os=Debian":         Maybe,
		"not G@os:Debian":   Maybe,
		"web and os=Debian": Maybe,
		"db and os=Debian":  Never,
		"web or os=Debian":  Always,
		"@debian":           Maybe,
		"@front":            Always,
	} {
		if got := mustParse(t, text).Decide(s, groups); got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
}

func TestRulesOut(t *testing.T) {
	groups := groupsOf(map[string]string{"amazon": "provider=aws"})
	known := map[string]string{"provider": "gcp", "region": "eu-1"}
	for s, want := range map[string]bool{
		"provider=aws":                      true,
		"provider=aws and tag.Role=web":     true,
		"provider!=gcp":                     true,
		"not provider=g*":                   true,
		"provider={aws,dev} or region=us-*": true,
		"@amazon":                           true,
		"not ( provider=gcp or web )":       true,
		"provider=gcp":                      false,
		"provider=aws or tag.Role=web":      false,
		"not @amazon":                       false,
		"web":                               false,
		"zone=a":                            false,
		"@failed":                           false,
		"not ( provider=gcp and web )":      false,
	} {
		if got := mustParse(t, s).RulesOut(known, groups); got != want {
			t.Errorf("%s: got %t", s, got)
		}
	}
}

func TestATargetSelectsNothingThatItRulesOut(t *testing.T) {
	ruledOut := 0
	rapid.Check(t, func(t *rapid.T) {
		target := mustParse(t, "role!=b and "+randomTarget(t, 3)+" or role=ab not "+randomTarget(t, 2))
		for range 20 {
			s := randomSubject(t)
			s["role"] = []string{randomValue.Draw(t, "role")}
			if target.RulesOut(map[string]string{"role": s["role"][0]}, noGroups) {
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
