package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

func TestVerdictSplitsTheFixFromTheCause(t *testing.T) {
	denied := fmt.Errorf("zone a: %w, or exclude it", &providers.Error{Message: "no; really", Hint: "allow it"})
	for err, want := range map[error]string{
		nil:                    "ok       x           it: fine",
		denied:                 "failed   x           it: zone a: no; really. Fix: allow it, or exclude it",
		errors.New("one\ntwo"): "failed   x           it: one; two. Fix: in general",
	} {
		if got := NewCheck("x", "it", "fine", err, "in general").String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// A new driver does not have to implement any of the optional interfaces.
func TestADriverWithOnlyAListingIsChecked(t *testing.T) {
	w := fleettest.New(t)
	w.Start("up")
	w.StartWith("down", "refuse")
	var got []string
	d := Doctor{
		Config:  w.Config(),
		Fleet:   w.Open(func(o *fleet.Options) { o.KeepConnections = true }),
		Drivers: []providers.Driver{w.Driver()},
		Target:  "*",
		Routes:  true,
		Timeout: time.Minute,
		Report:  func(c Check) { got = append(got, c.Name+"="+string(c.Status)) },
	}
	w.Check(d.Run(t.Context()))
	const want = "config=ok key=ok state=ok agent=skipped listing=ok hosts=ok login=ok route=failed route=ok"
	if strings.Join(got, " ") != want {
		t.Errorf("got %s", strings.Join(got, " "))
	}
}

func TestAnAccountNeedsNoName(t *testing.T) {
	listed := &account{listings: []roster.Listing{{}}}
	d := Doctor{Fleet: fleettest.New(t).Open()}
	if got := d.checkAccount(t.Context(), listed); len(got) != 1 || got[0].Status != OK {
		t.Errorf("got %v", got)
	}
}

func TestOfflineFindsMistakesInFiles(t *testing.T) {
	tests := []struct {
		name, file, content string
		// want lists the names of the checks that fail.
		want string
	}{
		{name: "no mistake", file: "config.d/a.yaml", content: "hosts: {a: {ssh_port: 2222}}"},
		{name: "a missing key", file: "config.d/a.yaml", content: "hosts: {a: {private_key: missing}}", want: "key"},
		{name: "a file that is not a key", file: "key", content: "hello", want: "key"},
		{name: "a broken schedule", file: "schedule.d/a/_schedule.yaml", content: "jobs: [", want: "schedules"},
		{
			name: "a missing hook", file: "schedule.d/a/_schedule.yaml",
			content: "jobs: {j: {every: 1h, command: x, before: ./drain, after: 'true'}}", want: "schedules",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			w := fleettest.New(t)
			w.Write(tt.file, tt.content)
			var failures []string
			d := Doctor{Config: w.Config(), Fleet: w.Open(), Offline: true}
			d.Report = func(c Check) {
				if c.Status == Failed {
					failures = append(failures, c.Name)
				}
			}
			w.Check(d.Run(t.Context()))
			if got := strings.Join(failures, " "); got != tt.want {
				t.Errorf("the failed checks are %q, want %q", got, tt.want)
			}
		})
	}
}

func TestCheckClient(t *testing.T) {
	dial := func(context.Context) (net.Conn, error) { return nil, errors.ErrUnsupported }
	tests := []struct {
		name, client, needs string
		wantStatus          Status
		wantDetail          string
	}{
		{"the built-in client stands in", "", "/no/such/program", OK, "the built-in client needs none"},
		{"an installed program", roster.TunnelVendor, "/bin/sh", OK, "uses /bin/sh"},
		{"a missing program", roster.TunnelVendor, "/no/such/program", Failed, "not on PATH: /no/such/program"},
	}
	for _, tt := range tests {
		h := new(roster.Host)
		h.TunnelClient = tt.client
		got := checkClient(h, providers.Tunnel{Dial: dial, Needs: []string{tt.needs}})
		if got.Status != tt.wantStatus || got.Detail != tt.wantDetail {
			t.Errorf("%s: got %q", tt.name, got)
		}
	}
}

// A userFinder gives the instance i-1 a fixed user, or fails.
type userFinder struct {
	user string
	err  error
}

func (f userFinder) Users(context.Context, []providers.Instance) (map[string]providers.Login, error) {
	return map[string]providers.Login{"i-1": {User: f.user}}, f.err
}

func TestCheckUsers(t *testing.T) {
	tests := []struct {
		name       string
		finder     userFinder
		wantStatus Status
		wantUser   string
	}{
		{"the cloud knows the user", userFinder{user: "ubuntu"}, OK, "ubuntu"},
		{"the cloud knows none", userFinder{}, Warning, ""},
		{"the cloud gives an invalid name", userFinder{user: "-oProxyCommand=x"}, Warning, ""},
		{"the request fails", userFinder{err: errors.New("denied")}, Failed, ""},
	}
	for _, tt := range tests {
		h := &roster.Host{Name: "web", Instance: &providers.Instance{ID: "i-1"}}
		a := &account{hosts: []*roster.Host{h}}
		got := a.checkUsers(t.Context(), tt.finder)
		if len(got) != 1 || got[0].Status != tt.wantStatus || h.User() != tt.wantUser {
			t.Errorf("%s: got %q, and the user %q", tt.name, got, h.User())
		}
	}
}
