package connect

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// A fakeCloud publishes host keys, accepts pushed keys and offers a tunnel. It cannot list instances.
type fakeCloud struct {
	providers.Provider
	hostKeys      []string
	hostKeysErr   error
	hostKeysCalls int
	pushed        []string
	tunnel        providers.Tunnel
}

func (f *fakeCloud) HostKeys(context.Context, providers.Instance) ([]string, error) {
	f.hostKeysCalls++
	return f.hostKeys, f.hostKeysErr
}

func (f *fakeCloud) PushKey(_ context.Context, in providers.Instance, user, key string) error {
	f.pushed = append(f.pushed, in.ID+" "+user+" "+key)
	return nil
}

func (f *fakeCloud) Tunnel(string, providers.Instance, int) (providers.Tunnel, error) {
	return f.tunnel, nil
}

func plannedTrust(t *testing.T, c *Connector, h *roster.Host) hostkey.Trust {
	t.Helper()
	return planWith(t, c, h)[0].Target.Trust
}

func TestPublishedKeysIgnoresInvalidLines(t *testing.T) {
	valid := sandbox.NewKey().Authorized()
	for line, want := range map[string]int{
		valid:                      1,
		valid + " root@web":        1,
		"cert-authority " + valid:  0,
		"ssh-ed25519 not-base64!!": 0,
		"":                         0,
	} {
		keys, err := PublishedKeys(t.Context(), &fakeCloud{hostKeys: []string{line}}, &providers.Instance{})
		if err != nil || len(keys) != want {
			t.Errorf("%q: got %d keys and %v, want %d keys", line, len(keys), err, want)
		}
	}
}

func TestADenialOfPublishedKeysIsCachedUnlessTheyAreRequired(t *testing.T) {
	tests := []struct {
		policy    hostkey.Policy
		err       error
		wantCalls int
	}{
		{policy: hostkey.AcceptNew, err: providers.ErrDenied, wantCalls: 1},
		{policy: hostkey.AcceptNew, err: providers.ErrThrottled, wantCalls: 2},
		{policy: hostkey.Strict, err: providers.ErrDenied, wantCalls: 2},
	}
	for _, test := range tests {
		cloud := &fakeCloud{hostKeysErr: test.err}
		c := newConnector(t, cloud)
		c.options.Policy = test.policy
		for _, h := range []*roster.Host{instance("a", "n", "10.0.0.1"), instance("b", "n", "10.0.0.2")} {
			if _, err := plannedTrust(t, c, h).Published(t.Context()); !errors.Is(err, test.err) {
				t.Errorf("%+v: %s gave %v", test, h.Name, err)
			}
		}
		if cloud.hostKeysCalls != test.wantCalls {
			t.Errorf("%+v: got %d calls", test, cloud.hostKeysCalls)
		}
	}
}

func TestCouldReachAnotherNetwork(t *testing.T) {
	const private = "10.0.0.5"
	inside := instance("inside", "a", "10.0.0.1")
	outside := instance("outside", "b", "10.1.0.1")
	at := func(address string) *roster.Host {
		h := instance("h", "a", private)
		h.Instance.PrivateDNS = "h.internal"
		h.Address = address
		return h
	}
	tunneled := at(private)
	tunneled.Route.Tunnel = "ssm"
	for name, test := range map[string]struct {
		host *roster.Host
		want bool
	}{
		"private address":               {at(private), true},
		"private DNS name":              {at("h.internal"), true},
		"public address":                {at("192.0.2.1"), false},
		"tunnel":                        {tunneled, false},
		"jump host in the same network": {instance("h", "a", private, inside), false},
		"fallback in another network":   {instance("h", "a", private, inside, outside), true},
	} {
		if got := couldReachAnotherNetwork(test.host); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestASharedHostKeyIsRefusedOnlyAtTheSameAddressInAnotherNetwork(t *testing.T) {
	tests := []struct {
		name    string
		owner   *roster.Host // the instance that the key is pinned to
		wantErr string
	}{
		{"same address, other network", instance("owner", "b", "10.0.0.5"), "also has the address 10.0.0.5"},
		{"same address, same network", instance("owner", "a", "10.0.0.5"), ""},
		{"other address", instance("owner", "b", "10.0.0.6"), ""},
	}
	for _, test := range tests {
		c := newConnector(t, nil)
		c.options.Instances = func(context.Context) ([]*providers.Instance, error) {
			return []*providers.Instance{test.owner.Instance}, nil
		}
		trust := plannedTrust(t, c, instance("h", "a", "10.0.0.5"))
		err := trust.CheckShared(t.Context(), []string{test.owner.Instance.PinName()})
		if !errorContains(err, test.wantErr) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.wantErr)
		}
	}
}

func TestInstanceConnectPushesTheKeyThatItOffers(t *testing.T) {
	cloud := &fakeCloud{}
	h := instance("a", "n", "10.0.0.1")
	h.InstanceConnect = true
	target := planWith(t, newConnector(t, cloud), h)[0].Target
	if err := target.BeforeLogin(t.Context(), "alice"); err != nil {
		t.Fatal(err)
	}
	// The RSA key is pushed only when its turn comes.
	for i, keyType := range []string{ssh.KeyAlgoED25519, ssh.KeyAlgoRSA} {
		signer, err := target.Credentials.Keys[i].Load(t.Context(), "alice")
		if err != nil {
			t.Fatal(err)
		}
		want := "id-a alice " + strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
		if len(cloud.pushed) != i+1 || cloud.pushed[i] != want || signer.PublicKey().Type() != keyType {
			t.Errorf("pushed %q, want %q of the type %s", cloud.pushed, want, keyType)
		}
	}
	if target.Pacer == nil {
		t.Error("the pushes are not paced")
	}
}

func noDial(context.Context) (net.Conn, error) { return nil, errors.ErrUnsupported }

func missingProgram(context.Context) (providers.Program, error) {
	return providers.Program{Args: []string{"no-such-tunnel-program"}, Install: "install it"}, nil
}

func TestClientFor(t *testing.T) {
	both := providers.Tunnel{Dial: noDial, Program: missingProgram, Needs: []string{"aws"}}
	vendorOnly := providers.Tunnel{Program: missingProgram, Needs: []string{"aws"}}
	tests := []struct {
		name      string
		setting   string
		tunnel    providers.Tunnel
		installed bool
		want      string
	}{
		{name: "program is installed", tunnel: both, installed: true, want: roster.TunnelVendor},
		{name: "program is missing", tunnel: both, want: roster.TunnelBuiltin},
		{name: "no built-in client", tunnel: vendorOnly, want: roster.TunnelVendor},
		{name: "no program", tunnel: providers.Tunnel{Dial: noDial}, installed: true, want: roster.TunnelBuiltin},
		{name: "the setting wins", setting: roster.TunnelVendor, tunnel: both, want: roster.TunnelVendor},
	}
	for _, test := range tests {
		h := &roster.Host{TunnelClient: test.setting}
		if got := ClientFor(h, test.tunnel, func(string) bool { return test.installed }); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func tunneledInstance(name, region string) *roster.Host {
	h := instance(name, "n", "10.0.0.1")
	h.Instance.Region = region
	h.Route.Tunnel = "ssm"
	return h
}

func TestTunnelErrors(t *testing.T) {
	tests := []struct {
		provider providers.Provider
		client   string
		wantErr  string
	}{
		{nil, "", "has no tunnels"},
		{&fakeCloud{tunnel: providers.Tunnel{Dial: noDial}}, roster.TunnelVendor, "has no vendor client"},
		{&fakeCloud{tunnel: providers.Tunnel{Program: missingProgram}}, "", "not on PATH; install it"},
	}
	for _, test := range tests {
		h := tunneledInstance("a", "north")
		h.TunnelClient = test.client
		logins, err := newConnector(t, test.provider).Plan(t.Context(), []*roster.Host{h})
		if err == nil {
			_, err = logins[0].Target.Proxy.Command(t.Context(), "alice")
		}
		if !errorContains(err, test.wantErr) {
			t.Errorf("got %v, want %q", err, test.wantErr)
		}
	}
}

func TestTunnelsSharePacersByRegionAndSlotsByQueue(t *testing.T) {
	cloud := &fakeCloud{tunnel: providers.Tunnel{Dial: noDial, Queue: "q", Limit: 20}}
	logins := planWith(t, newConnector(t, cloud),
		tunneledInstance("a", "north"), tunneledInstance("b", "north"), tunneledInstance("c", "south"))
	north, alsoNorth, south := logins[0].Target, logins[1].Target, logins[2].Target
	if north.Pacer != alsoNorth.Pacer || north.Pacer == south.Pacer {
		t.Error("want one pacer for each region")
	}
	if north.Proxy.Slots != south.Proxy.Slots || cap(north.Proxy.Slots) != 20 {
		t.Error("want one set of 20 slots for the queue")
	}
}
