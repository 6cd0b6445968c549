package roster_test

import (
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func TestAddressChoice(t *testing.T) {
	in := providers.Instance{ID: "i-1", Name: "web", PrivateIP: "10.0.0.1", PublicIP: "192.0.2.1"}
	for _, c := range []struct {
		name  string
		layer roster.Layer
		want  string
		cause roster.Cause
	}{
		{name: "direct", want: "192.0.2.1"},
		{name: "tunnel", layer: roster.Layer{Route: setting(roster.Route{Tunnel: "ssm"})}, want: "10.0.0.1"},
		{name: "fallback", layer: roster.Layer{Interfaces: setting([]string{"ipv6", "private_ips"})}, want: "10.0.0.1"},
		{name: "missing", layer: roster.Layer{Interfaces: setting([]string{"ipv6"})}, cause: roster.NoAddress},
	} {
		h := selectOne(t, resolve(t, roster.Config{Defaults: layers(&c.layer)}, in), "web")
		if h.Address != c.want || h.Cause != c.cause {
			t.Errorf("%s: got %q and the cause %d, want %q and %d", c.name, h.Address, h.Cause, c.want, c.cause)
		}
	}
}

func TestJumpHosts(t *testing.T) {
	instance := func(name, network, address string) providers.Instance {
		return providers.Instance{ID: name, Name: name, Account: "1", Network: network, PrivateIP: address}
	}
	fleet := []providers.Instance{
		instance("jump-a", "a", "10.0.0.1"),
		instance("jump-b", "b", "10.0.0.2"),
		instance("web-a", "a", "10.0.0.3"),
		instance("web-b", "b", "10.0.0.4"),
		instance("db-a", "a", "10.0.0.5"),
		instance("db-b", "b", "10.0.0.5"),
	}
	for _, c := range []struct{ via, host, jumps, problem string }{
		{via: "jump-*", host: "web-a", jumps: "jump-a jump-b"},
		{via: "jump-*", host: "web-b", jumps: "jump-b jump-a"},
		{via: "jump-*", host: "jump-a"},                // a bastion does not jump through itself
		{via: "jump-*", host: "db-b", jumps: "jump-b"}, // from jump-a, its address is db-a
		{
			via:     "jump-a",
			host:    "db-b",
			problem: `every jump host of via "jump-a" is in a network where 10.0.0.5 is another instance`,
		},
		{via: "gone", host: "web-a", problem: `no running jump host matches via "gone"`},
	} {
		h := selectOne(t, resolve(t, roster.Config{Defaults: layers(viaLayer(c.via))}, fleet...), c.host)
		if got := names(h.Jumps); got != c.jumps || h.Problem != c.problem {
			t.Errorf("%s via %s: got %q, %q; want %q, %q", c.host, c.via, got, h.Problem, c.jumps, c.problem)
		}
	}
}

// machineVia returns the entry of a machine that is reached through the hosts that via selects.
func machineVia(name, via string) *roster.Entry {
	return &roster.Entry{Name: name, Address: name, Layers: layers(viaLayer(via))}
}

func TestWithJumpsFollowsAChain(t *testing.T) {
	config := roster.Config{Hosts: []*roster.Entry{
		machineVia("a", "inner"),
		machineVia("b", "inner"),
		machineVia("inner", "outer"),
		{Name: "outer", Address: "outer"},
	}}
	hosts := mustSelect(t, resolve(t, config), "a,b").Usable()
	if got, want := names(roster.WithJumps(hosts)), "a b inner outer"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestViaLoopIsAnError(t *testing.T) {
	config := roster.Config{Hosts: []*roster.Entry{machineVia("a", "b"), machineVia("b", "a")}}
	_, err := resolve(t, config).Select("a", nil)
	checkError(t, "Select", err, "via forms a loop: a -> b -> a")
}

func TestMachineRoute(t *testing.T) {
	gateways := []roster.Gateway{{Host: "outer"}, {User: "own", Host: "2001:db8::1", Port: 2}}
	defaults := &roster.Layer{GatewayUser: setting("ops"), Route: setting(roster.Route{ProxyCommand: "nc %h %p"})}
	for want, route := range map[string]roster.Route{
		"none": {},
		"ssh_gateway ops@outer, own@[2001:db8::1]:2": {Gateways: gateways},
		"proxy_command nc %h %p":                     {Tunnel: "ssm"}, // a machine falls back to the default route
	} {
		nas := &roster.Entry{Name: "nas", Address: "nas", Layers: layers(&roster.Layer{Route: setting(route)})}
		config := roster.Config{Defaults: layers(defaults), Hosts: []*roster.Entry{nas}}
		if got := selectOne(t, resolve(t, config), "nas").Route.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if gateways[0].User != "" {
		t.Error("the gateway in the config was changed")
	}
}

func TestHasSecretOptions(t *testing.T) {
	fromEnv := roster.Origin{Env: "SECRET"}
	command := roster.Route{ProxyCommand: "connect --token x"}
	for _, c := range []struct {
		name  string
		layer roster.Layer
		want  bool
	}{
		{name: "command in the config", layer: roster.Layer{Route: setting(command)}},
		{
			name:  "command from the environment",
			layer: roster.Layer{Route: &roster.Setting[roster.Route]{Value: command, Origin: fromEnv}},
			want:  true,
		},
		{
			name:  "options from the environment",
			layer: roster.Layer{SSHOptions: &roster.Setting[[]string]{Value: []string{"A=b"}, Origin: fromEnv}},
			want:  true,
		},
	} {
		jump := &roster.Entry{Name: "jump", Address: "jump", Layers: layers(&c.layer)}
		inventory := resolve(t, roster.Config{Hosts: []*roster.Entry{jump, machineVia("web", "jump")}})
		for _, name := range []string{"jump", "web"} {
			if got := selectOne(t, inventory, name).HasSecretOptions(); got != c.want {
				t.Errorf("%s: got %t for %s", c.name, got, name)
			}
		}
	}
}
