package render

import (
	"bytes"
	"io/fs"
	"os"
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

func TestOmittedAndUnpinnedHostsGetAWarning(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "a"})
	w.Add(providers.Instance{Name: "b"})
	w.Write("config.d/b.yaml", "hosts: {b: {ssh_interface: ipv6}}")
	writer := Writer{
		Style:  Style{Format: format.SSHConfig, Pin: true},
		Config: w.Config(),
		Store:  w.Store(),
		Log:    w.Log,
	}
	found, err := w.Open().List(t.Context(), fleet.Query{Target: "*"})
	w.Check(err)
	hosts, err := writer.Hosts(found, true)
	w.Check(err)
	rendered, err := writer.Render(t.Context(), hosts)
	w.Check(err)
	if bytes.Count(rendered.Content, []byte("\nHost ")) != 1 {
		t.Errorf("got this roster, want one host:\n%s", rendered.Content)
	}
	logged := w.Logged()
	for _, want := range []string{"b is left out: it has no address", "roster ping for a"} {
		if !strings.Contains(logged, want) {
			t.Errorf("the log lacks %q:\n%s", want, logged)
		}
	}
}

func TestATunnelIsGivenTheNameOnlyIfItNeedsIt(t *testing.T) {
	driver := providers.Driver{Tunnels: []providers.TunnelKind{{Name: "by-id"}, {Name: "by-name", ByName: true}}}
	w := Writer{Config: fleettest.New(t).Config(), Drivers: []providers.Driver{driver}}
	for _, c := range []struct{ tunnel, name, want string }{
		{"by-id", "web", "id1"},
		{"by-name", "web", "web"},
		{"by-name", "--help", "id1"},
	} {
		h := &roster.Host{Instance: &providers.Instance{ID: "id1", Name: c.name}, Route: roster.Route{Tunnel: c.tunnel}}
		if got := w.proxyArgs(h)[1]; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

type fileOutput struct{ file *os.File }

func (o fileOutput) Write(b []byte) (int, error) { return o.file.Write(b) }
func (o fileOutput) File() *os.File              { return o.file }

func TestPrintHidesARosterWithASecretFromOtherAccounts(t *testing.T) {
	tests := []struct {
		name     string
		password roster.Secret
		wantMode fs.FileMode
	}{
		{name: "no secret", wantMode: 0o664},
		{name: "a password", password: "hunter2", wantMode: 0o660},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := fleettest.New(t)
			w.Add(providers.Instance{Name: "a"})
			hosts := w.Select(w.Open(), "a")
			hosts[0].Password = tt.password
			file, err := os.Create(w.Write("roster.out", ""))
			w.Check(err)
			defer file.Close()
			w.Check(file.Chmod(0o664))

			writer := Writer{Style: Style{Format: format.Salt}, Config: w.Config(), Log: w.Log}
			w.Check(writer.Print(t.Context(), fileOutput{file}, hosts))
			info, err := file.Stat()
			w.Check(err)
			if info.Mode() != tt.wantMode || info.Size() == 0 {
				t.Errorf("got %d bytes with the mode %s, want the mode %s", info.Size(), info.Mode(), tt.wantMode)
			}
		})
	}
}

func TestAHostWhoseBastionIsDownIsReachedThroughRosterProxy(t *testing.T) {
	w := fleettest.New(t)
	w.Add(providers.Instance{Name: "db"})
	w.Add(providers.Instance{Name: "bastion", State: "stopped"})
	w.Write("config.d/db.yaml", "hosts: {db: {via: bastion}}")
	writer := Writer{Config: w.Config(), Log: w.Log}
	found, err := w.Open().List(t.Context(), writer.Query("db"))
	w.Check(err)
	hosts, err := writer.Hosts(found, true)
	w.Check(err)
	if got := hosts[0].Route.ProxyCommand; !strings.Contains(got, " proxy id1 --config ") {
		t.Errorf("got the ProxyCommand %q", got)
	}
	if logged := w.Logged(); !strings.Contains(logged, "db cannot be reached now") {
		t.Errorf("it logged %q", logged)
	}
}
