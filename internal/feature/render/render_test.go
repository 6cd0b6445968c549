package render

import (
	"bytes"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/roster/format"
)

func TestStyleMistakes(t *testing.T) {
	for want, s := range map[string]Style{
		"ansibel":               {Format: "ansibel"},
		`did you mean "region"`: {Format: format.Ansible, GroupBy: []string{"regoin"}},
		"is for --format":       {Format: format.Salt, GroupBy: []string{"region"}},
		"not json":              {Format: format.JSON, Pin: true},
	} {
		if err := s.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", s, err, want)
		}
	}
}

func TestWhatARosterLacksIsSaid(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "a"})
	w.Add(providers.Instance{Name: "b"})
	w.Write("config.d/b.yaml", "hosts: {b: {ssh_interface: ipv6}}")
	writer := Writer{Style: Style{Format: format.SSHConfig, Pin: true}, Config: w.Config(), Store: w.Store(), Log: w.Log}
	found, err := w.Open().List(t.Context(), fleet.Query{Target: "*"})
	w.Check(err)
	hosts, err := writer.Hosts(found, true)
	w.Check(err)
	rendered, err := writer.Render(t.Context(), hosts)
	w.Check(err)
	said := w.Logged()
	if bytes.Count(rendered.Content, []byte("\nHost ")) != 1 || !strings.Contains(said, "b is left out: it has no address") || !strings.Contains(said, "roster ping for a") {
		t.Errorf("it wrote\n%s\nand logged\n%s", rendered.Content, said)
	}
}

func TestATunnelIsGivenTheNameOnlyIfItNeedsIt(t *testing.T) {
	w := Writer{Config: fleettest.New(t).Config(), Drivers: []providers.Driver{{Tunnels: []providers.TunnelKind{{Name: "by-id"}, {Name: "by-name", ByName: true}}}}}
	for _, c := range []struct{ tunnel, name, want string }{{"by-id", "web", "id1"}, {"by-name", "web", "web"}, {"by-name", "--help", "id1"}} {
		h := &roster.Host{Instance: &providers.Instance{ID: "id1", Name: c.name}, Route: roster.Route{Tunnel: c.tunnel}}
		if got := w.proxyArgs(h)[1]; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
