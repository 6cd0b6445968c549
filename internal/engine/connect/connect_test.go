package connect

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
)

func plan(t *testing.T, hosts ...*roster.Host) []Login {
	t.Setenv("HOME", t.TempDir())
	c, err := New(Options{
		Store: store.Open(t.TempDir(), store.FleetName{}), Log: slog.New(slog.DiscardHandler),
		Account: func(roster.Source) (providers.Account, error) { return providers.Account{}, nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	logins, err := c.Plan(t.Context(), hosts)
	if err != nil {
		t.Fatal(err)
	}
	return logins
}

func instance(name, network, address string, jumps ...*roster.Host) *roster.Host {
	return &roster.Host{Name: name, Address: address, Jumps: jumps, Instance: &providers.Instance{ID: "id-" + name, Account: "acme", Network: network, PrivateIP: address}}
}

func behind(h *roster.Host, gateway string) *roster.Host {
	h.Route.Gateways = []roster.Gateway{{Host: gateway}}
	return h
}

func TestOneRouteToOneAddressInTwoNetworksIsRefused(t *testing.T) {
	const same = "10.0.0.5"
	inA := instance("ja", "a", "10.1.0.1")
	inB := instance("jb", "b", "10.2.0.1")
	inC := instance("jc", "c", "10.3.0.1")
	for name, c := range map[string]struct {
		a, b *roster.Host
		want string
	}{
		"direct":                    {instance("a", "a", same), instance("b", "b", same), "refused refused"},
		"unknown networks":          {instance("a", "", same), instance("b", "", same), "refused refused"},
		"other addresses":           {instance("a", "a", same), instance("b", "b", "10.0.0.6"), "ok ok"},
		"one gateway":               {behind(instance("a", "a", same), "g"), behind(instance("b", "b", same), "g"), "refused refused"},
		"a gateway each":            {behind(instance("a", "a", same), "g"), behind(instance("b", "b", same), "h"), "ok ok"},
		"a jump host elsewhere":     {instance("a", "a", same, inC), instance("b", "b", same, inC), "refused refused"},
		"a jump host in each":       {instance("a", "a", same, inA, inC), instance("b", "b", same, inB, inC), "ok ok"},
		"a jump host in one":        {instance("a", "a", same, inA), instance("b", "b", same, inA), "ok refused"},
		"a jump host as a gateway":  {instance("a", "a", same, inC), behind(instance("b", "b", same), inC.Address), "refused refused"},
		"jump hosts that clash too": {instance("a", "a", "10.0.0.1", instance("x", "a", same)), instance("b", "b", "10.0.0.2", instance("y", "b", same)), "refused refused"},
	} {
		var got []string
		for _, login := range plan(t, c.a, c.b) {
			got = append(got, map[bool]string{true: "ok", false: "refused"}[login.Err == nil])
			if len(login.Target.Jumps) > 1 {
				t.Errorf("%s: %s may still fall back to the jump host that they share", name, login.Target.Name)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestHostsShareTheLoginAtAJumpHost(t *testing.T) {
	jump := instance("jump", "n", "10.0.0.1")
	keyed := behind(instance("e", "n", "10.0.0.6"), "g")
	keyed.PrivateKey = "/its/own"
	l := plan(t, instance("a", "n", "10.0.0.2", jump), instance("b", "n", "10.0.0.3", jump),
		behind(instance("c", "n", "10.0.0.4"), "g"), behind(instance("d", "n", "10.0.0.5"), "g"), keyed)
	if !slices.Equal(l[0].Target.Jumps, l[1].Target.Jumps) || !slices.Equal(l[2].Target.Jumps, l[3].Target.Jumps) {
		t.Error("each host has a login of its own there")
	}
	if jumps := l[4].Target.Jumps; len(jumps) != 2 || jumps[0] != l[2].Target.Jumps[0] {
		t.Errorf("a host with another key has %d logins at the gateway, want the shared one and then its own", len(jumps))
	}
}

func TestAKnownProblemIsUnreachable(t *testing.T) {
	l := plan(t, &roster.Host{Name: "a", Problem: "no address"}, &roster.Host{Name: "b", Address: "h", Problem: "no jump host"})
	for i, want := range []sshrun.Reason{sshrun.ReasonAddress, sshrun.ReasonGateway} {
		if r := sshrun.ResultOf(l[i].Err); r.Status != sshrun.Unreachable || r.Reason != want {
			t.Errorf("got %+v, want %s", r, want)
		}
	}
}

func TestSSHOptionsSetTrustAndKeys(t *testing.T) {
	e := &endpoint{Target: login.Target{Address: "h", Users: []string{"u"}}}
	ignored := e.applyOptions([]string{
		"StrictHostKeyChecking=yes", "stricthostkeychecking no", "HostKeyAlias=alias", `IdentityFile="/keys/%r at %h"`, "IdentitiesOnly=yes",
		"UserKnownHostsFile=/a /dev/null /b", "Compression=yes",
	})
	got := fmt.Sprintf("%s %s %q %t %q %q", e.Trust.Policy, e.Trust.Alias, e.identity.Preferred, e.identity.NoAgent, e.knownHosts, ignored)
	if want := `strict alias ["/keys/u at h"] true ["/a" "/b"] ["Compression"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
