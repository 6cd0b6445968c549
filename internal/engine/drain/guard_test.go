package drain

import (
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
)

func members(names string) (all []providers.Membership) {
	for name := range strings.FieldsSeq(names) {
		all = append(all, providers.Membership{Member: name})
	}
	return all
}

func TestCausesOutage(t *testing.T) {
	for _, test := range []struct {
		healthy, unhealthy, unchecked, own, others string
		want                                       bool
	}{
		{healthy: "a b", own: "a", want: false},
		{healthy: "a b", own: "a", others: "b", want: true},
		{healthy: "a:80 a:81", own: "a:80 a:81", want: true},
		{healthy: "a", unhealthy: "b", own: "a", want: true},
		{healthy: "a", unhealthy: "b", own: "b", others: "a", want: false},
		{unhealthy: "a b", own: "a", want: false},
		{unhealthy: "a b", own: "a", others: "b", want: true}, // both get traffic
		{unchecked: "a", own: "a", want: false},
		{healthy: "b", own: "a", others: "b", want: false}, // a has left already
	} {
		state := providers.GroupState{Members: map[string]providers.Health{}}
		for health, names := range map[providers.Health]string{
			providers.Healthy: test.healthy, providers.Unhealthy: test.unhealthy, providers.Unchecked: test.unchecked,
		} {
			for _, m := range members(names) {
				state.Members[m.Member] = health
			}
		}
		if got := causesOutage(state, members(test.own), members(test.others)); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestWorstCasesOfASlidingWindow(t *testing.T) {
	wave := Wave{Limit: 2}
	for _, name := range strings.Fields("a1-sick a2 b1 b2 a3 c1-elsewhere") {
		m := providers.Membership{Health: providers.Healthy}
		if strings.HasSuffix(name, "sick") {
			m.Health = providers.Unhealthy
		}
		if strings.HasSuffix(name, "elsewhere") {
			m.Group.ID = "other"
		}
		h := &Host{Name: name, Instance: providers.Instance{Zone: name[:1]}, Found: []providers.Membership{m}}
		wave.Hosts = append(wave.Hosts, h)
	}
	var got []string
	for _, hosts := range worstCases(wave, providers.Group{}) {
		got = append(got, hosts[0].Name+"+"+hosts[1].Name)
	}
	if want := "a2+a3 b1+b2"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
