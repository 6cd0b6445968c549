package inventory

import (
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func sampleHosts() []*roster.Host {
	host := func(name, launched, size string) *roster.Host {
		instance := &providers.Instance{Launched: launched, Tags: map[string]string{"Size": size}}
		return &roster.Host{Name: name, BareName: name, Instance: instance}
	}
	return []*roster.Host{
		host("a", "2026-03-01T10:00:01Z", "10"), {Name: "b"}, host("c", "2026-01-01T00:00:00Z", "9"),
		host("d", "2026-02-27T12:00:01Z", "10"), host("e", "2026-03-02T00:00:00Z", ""),
	}
}

func TestOrder(t *testing.T) {
	for keys, want := range map[string]string{
		"age": "e a d c b", "-age": "c d a e b", "launched": "c d a e b", "-name": "e d c b a",
		"tag.Size": "c a d b e", "-tag.Size": "a d c b e", "tag.Size,-name": "c d a e b",
	} {
		hosts := sampleHosts()
		layout{Sort: strings.Split(keys, ",")}.Order(hosts)
		if got := strings.Join(roster.Names(hosts), " "); got != want {
			t.Errorf("by %s: got %s, want %s", keys, got, want)
		}
	}
}

func TestAgesRoundDownAndAreNeverNegative(t *testing.T) {
	var out strings.Builder
	if err := (layout{Columns: []string{"age"}}).Print(&out, sampleHosts(), now); err != nil {
		t.Fatal(err)
	}
	if got, want := strings.Join(strings.Fields(out.String()), " "), "AGE 119m - 59d 47h 0m"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNeedsUsers(t *testing.T) {
	for _, c := range []struct {
		layout layout
		want   bool
	}{
		{layout{}, true},
		{layout{NamesOnly: true}, false},
		{layout{NamesOnly: true, Sort: []string{"-user"}}, true},
		{layout{Columns: []string{"name"}}, false},
		{layout{Columns: []string{"name", "user"}}, true},
	} {
		if got := c.layout.needsUsers(); got != c.want {
			t.Errorf("%+v: got %t", c.layout, got)
		}
	}
}
