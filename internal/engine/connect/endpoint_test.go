package connect

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun/login"
)

func TestSSHOptionsSetTrustAndKeys(t *testing.T) {
	e := &endpoint{target: login.Target{Address: "h", Users: []string{"u"}}}
	ignored := e.applyOptions([]string{
		"StrictHostKeyChecking=yes",
		"stricthostkeychecking no",
		"HostKeyAlias=alias",
		`IdentityFile="/keys/%r at %h"`,
		"IdentitiesOnly=yes",
		"UserKnownHostsFile=/a /dev/null /b",
		"GlobalKnownHostsFile=/o'brien /c",
		"Compression=yes",
	})
	trust := e.target.Trust
	got := fmt.Sprintf("%s %s %q %t %q %q",
		trust.Policy, trust.Alias, e.identity.Preferred, e.identity.NoAgent, e.knownHosts, ignored)
	if want := `strict alias ["/keys/u at h"] true ["/a" "/b" "/o'brien" "/c"] ["Compression"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestForwardedAgent(t *testing.T) {
	t.Setenv("SSH_AUTH_SOCK", "/default")
	t.Setenv("OTHER", "/other")
	tests := []struct {
		options []string
		want    string
	}{
		{nil, ""},
		{[]string{"ForwardAgent=no"}, ""},
		{[]string{"ForwardAgent=yes"}, "/default"},
		{[]string{"ForwardAgent=yes", "IdentityAgent=/mine"}, "/mine"},
		{[]string{"ForwardAgent=yes", "IdentityAgent=none"}, ""},
		{[]string{"ForwardAgent=yes", "IdentityAgent=SSH_AUTH_SOCK"}, "/default"},
		{[]string{"ForwardAgent=$OTHER"}, "/other"},
		{[]string{"ForwardAgent=${OTHER}/%h-%p"}, "/other/web-22"},
	}
	for _, test := range tests {
		e := &endpoint{target: login.Target{Address: "web"}}
		e.applyOptions(test.options)
		if got := e.forwardedAgent(); got != test.want {
			t.Errorf("%q: got %q, want %q", test.options, got, test.want)
		}
	}
}

func TestProxyCommandTokens(t *testing.T) {
	t.Setenv("SHELL", "/bin/sh")
	h := &roster.Host{
		Address:    "web",
		SSHOptions: []string{"HostName=%h.example.com"},
		Route:      roster.Route{ProxyCommand: "relay %n %r@%h:%p"},
	}
	cmd, err := plan(t, h)[0].Target.Proxy.Command(t.Context(), "alice")
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"/bin/sh", "-c", "exec relay web alice@web.example.com:22"}; !slices.Equal(cmd.Args, want) {
		t.Errorf("got %q, want %q", cmd.Args, want)
	}
}

func TestSSHConfigFillsOnlyWhatIsUnset(t *testing.T) {
	fromSSH := []string{"hostname web.example.com", "user deploy", "port 2222", "proxyjump bastion"}
	tests := []struct {
		name       string
		user       string
		routeIsSet bool
		want       string
	}{
		{name: "nothing is set", want: "[deploy] web.example.com:2222 via [bastion]"},
		{name: "the user is set", user: "alice", want: "[alice] web.example.com:2222 via [bastion]"},
		{name: "the route is set", routeIsSet: true, want: "[deploy] web.example.com:2222 via []"},
	}
	for _, test := range tests {
		// With the cache and the default keys filled in, ssh is never run.
		config := &sshConfig{
			command:     []string{"false"},
			defaultKeys: []string{},
			cache:       map[sshQuery][]string{{host: "web", user: test.user}: fromSSH},
		}
		e := &endpoint{target: login.Target{Address: "web"}, routeIsSet: test.routeIsSet}
		if test.user != "" {
			e.target.Users = []string{test.user}
		}
		err := config.applyTo(t.Context(), e)
		got := fmt.Sprintf("%s %s:%d via %s", e.target.Users, e.target.Address, e.target.Port, e.route.Gateways)
		if err != nil || got != test.want {
			t.Errorf("%s: got %s and %v, want %s", test.name, got, err, test.want)
		}
	}
}
