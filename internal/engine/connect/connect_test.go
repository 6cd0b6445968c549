package connect

import (
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
)

// newConnector returns a connector with an empty home folder, an empty store and no SSH agent.
// Every instance belongs to the given provider, which may be nil.
func newConnector(t *testing.T, provider providers.Provider) *Connector {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	c, err := New(Options{
		Store:   store.Open(t.TempDir(), store.FleetName{}),
		Log:     slog.New(slog.DiscardHandler),
		Account: func(roster.Source) (providers.Account, error) { return providers.Account{Provider: provider}, nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func planWith(t *testing.T, c *Connector, hosts ...*roster.Host) []Login {
	t.Helper()
	logins, err := c.Plan(t.Context(), hosts)
	if err != nil {
		t.Fatal(err)
	}
	return logins
}

func plan(t *testing.T, hosts ...*roster.Host) []Login {
	t.Helper()
	return planWith(t, newConnector(t, nil), hosts...)
}

// errorContains reports whether the message of err contains want. If want is "", it reports whether err is nil.
func errorContains(err error, want string) bool {
	if want == "" {
		return err == nil
	}
	return err != nil && strings.Contains(err.Error(), want)
}

func instance(name, network, address string, jumps ...*roster.Host) *roster.Host {
	return &roster.Host{
		Name:     name,
		Address:  address,
		Jumps:    jumps,
		Instance: &providers.Instance{ID: "id-" + name, Account: "acme", Network: network, PrivateIP: address},
	}
}

func behind(h *roster.Host, gateway string) *roster.Host {
	h.Route.Gateways = []roster.Gateway{{Host: gateway}}
	return h
}

func TestOneRouteToOneAddressInTwoNetworksIsRefused(t *testing.T) {
	const same = "10.0.0.5"
	// Hosts a and b have the same address in different networks.
	a := func(jumps ...*roster.Host) *roster.Host { return instance("a", "a", same, jumps...) }
	b := func(jumps ...*roster.Host) *roster.Host { return instance("b", "b", same, jumps...) }
	inA := instance("ja", "a", "10.1.0.1")
	inB := instance("jb", "b", "10.2.0.1")
	inC := instance("jc", "c", "10.3.0.1")
	for name, test := range map[string]struct {
		a, b *roster.Host
		want string
	}{
		"direct":                   {a(), b(), "refused refused"},
		"unknown networks":         {instance("a", "", same), instance("b", "", same), "refused refused"},
		"other addresses":          {a(), instance("b", "b", "10.0.0.6"), "ok ok"},
		"one gateway":              {behind(a(), "g"), behind(b(), "g"), "refused refused"},
		"a gateway each":           {behind(a(), "g"), behind(b(), "h"), "ok ok"},
		"a jump host elsewhere":    {a(inC), b(inC), "refused refused"},
		"a jump host in each":      {a(inA, inC), b(inB, inC), "ok ok"},
		"a jump host in one":       {a(inA), b(inA), "ok refused"},
		"a jump host as a gateway": {a(inC), behind(b(), inC.Address), "refused refused"},
		"jump hosts that conflict": {
			a:    instance("a", "a", "10.0.0.1", instance("x", "a", same)),
			b:    instance("b", "b", "10.0.0.2", instance("y", "b", same)),
			want: "refused refused",
		},
	} {
		var got []string
		for _, login := range plan(t, test.a, test.b) {
			if login.Err == nil {
				got = append(got, "ok")
			} else {
				got = append(got, "refused")
			}
			if len(login.Target.Jumps) > 1 {
				t.Errorf("%s: %s may still fall back to the jump host that they share", name, login.Target.Name)
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestHostsShareTheLoginAtAJumpHost(t *testing.T) {
	jump := instance("jump", "n", "10.0.0.1")
	withOwnKey := behind(instance("e", "n", "10.0.0.6"), "g")
	withOwnKey.PrivateKey = "/its/own"
	logins := plan(t,
		instance("a", "n", "10.0.0.2", jump),
		instance("b", "n", "10.0.0.3", jump),
		behind(instance("c", "n", "10.0.0.4"), "g"),
		behind(instance("d", "n", "10.0.0.5"), "g"),
		withOwnKey,
	)
	jumps := func(i int) []*login.Target { return logins[i].Target.Jumps }
	if !slices.Equal(jumps(0), jumps(1)) || !slices.Equal(jumps(2), jumps(3)) {
		t.Error("each host has a login of its own there")
	}
	if got := jumps(4); len(got) != 2 || got[0] != jumps(2)[0] {
		t.Errorf("a host with another key has %d logins at the gateway, want the shared one and then its own", len(got))
	}
}

func TestAKnownProblemIsUnreachable(t *testing.T) {
	tests := []struct {
		host *roster.Host
		want sshrun.Reason
	}{
		{&roster.Host{Problem: "no address"}, sshrun.ReasonAddress},
		{&roster.Host{Address: "h", Problem: "no jump host"}, sshrun.ReasonGateway},
		{&roster.Host{Address: "h", Problem: "it is stopped", Absent: true}, sshrun.ReasonAddress},
	}
	for _, test := range tests {
		got := sshrun.ResultOf(plan(t, test.host)[0].Err)
		if got.Status != sshrun.Unreachable || got.Reason != test.want {
			t.Errorf("%s: got %+v, want %s", test.host.Problem, got, test.want)
		}
	}
}

func TestAConnectionIsReusedOnlyIfIdleFilesAllow(t *testing.T) {
	tests := []struct {
		name      string
		target    *login.Target
		idleFiles int
		want      bool
	}{
		{name: "no idle files", target: &login.Target{}},
		{name: "a direct connection", target: &login.Target{}, idleFiles: 1, want: true},
		{name: "too few for a proxy", target: &login.Target{Proxy: &login.Proxy{}}, idleFiles: 5},
		{name: "enough for a proxy", target: &login.Target{Proxy: &login.Proxy{}}, idleFiles: 6, want: true},
	}
	for _, test := range tests {
		c := newConnector(t, nil)
		c.options.IdleFiles = test.idleFiles
		first := c.Acquire(test.target)
		c.Release(test.target, first)
		if reused := c.Acquire(test.target) == first; reused != test.want {
			t.Errorf("%s: reused is %t", test.name, reused)
		}
		if c.Acquire(test.target) == first {
			t.Errorf("%s: two callers share a connection", test.name)
		}
	}
}

func TestTheUserThatWorkedIsTriedFirstForAnHour(t *testing.T) {
	tests := []struct {
		age  time.Duration
		want []string
	}{
		{59 * time.Minute, []string{"admin", "ubuntu", "root"}},
		{time.Hour, []string{"ubuntu", "admin", "root"}},
	}
	for _, test := range tests {
		synctest.Test(t, func(t *testing.T) {
			c := newConnector(t, nil)
			newTarget := func() *login.Target {
				target := &login.Target{Users: []string{"ubuntu", "admin", "root"}}
				c.preferWorkingUser(target, instance("a", "n", "10.0.0.1").Identity())
				return target
			}
			newTarget().AfterLogin("admin")
			time.Sleep(test.age)
			if got := newTarget().Users; !slices.Equal(got, test.want) {
				t.Errorf("after %s: got %q, want %q", test.age, got, test.want)
			}
		})
	}
}

func TestABadKeyFailsOnlyTheTargetsThatUseIt(t *testing.T) {
	c := newConnector(t, nil)
	logins := planWith(t, c,
		&roster.Host{Name: "bad", Address: "a", PrivateKey: filepath.Join(t.TempDir(), "missing")},
		&roster.Host{Name: "good", Address: "b", Password: "secret"},
	)
	bad, good := logins[0].Target, logins[1].Target
	if err := c.LoadKeys([]*login.Target{bad, good}); !errorContains(err, "bad: ") {
		t.Errorf("got %v, want an error that names the host", err)
	}
	if bad.BeforeLogin == nil || bad.BeforeLogin(t.Context(), "u") == nil {
		t.Error("the host with the missing key can still be logged in to")
	}
	if good.BeforeLogin != nil || good.Credentials.Password != "secret" {
		t.Errorf("the other host has the target %+v", good)
	}
}
