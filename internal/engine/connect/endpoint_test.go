package connect

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudroster/roster/internal/engine/cause"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
)

func endpointWith(address string, options []string) *endpoint {
	e := &endpoint{target: login.Target{Address: address, Users: []string{"u"}}, options: parseOptions(options, false)}
	e.applyAddress()
	e.applyOptions()
	return e
}

func TestAlgorithmLists(t *testing.T) {
	for value, want := range map[string]string{
		"b,old,unknown": "[b old]",
		"+o*":           "[a b old]",
		"^old,b":        "[old b a]",
		"-a":            "[b]",
		"-*":            "[]",
	} {
		if got := algorithmList(value, []string{"a", "b"}, []string{"old"}); fmt.Sprint(got) != want || got == nil {
			t.Errorf("%s: got %#v, want %s", value, got, want)
		}
	}
}

func TestAMasterIsUsedOnlyWhereSSHReachesTheSameMachine(t *testing.T) {
	for name, change := range map[string]func(*endpoint){
		"":            func(*endpoint) {},
		"an instance": func(e *endpoint) { e.target.Trust.InstanceID = "i-1" },
		"a route":     func(e *endpoint) { e.routeIsSet = true },
		"a HostName":  func(e *endpoint) { e.options = append(e.options, parseOptions([]string{"HostName=b"}, false)...) },
	} {
		e := &endpoint{options: parseOptions([]string{"controlpath /master"}, true)}
		change(e)
		e.applyOptions()
		if used := e.target.ControlPath != ""; used != (name == "") {
			t.Errorf("with %q: got the path %q", name, e.target.ControlPath)
		}
	}
}

func TestASilentProxyCommandIsRepeatedOnlyIfAnotherGetsThrough(t *testing.T) {
	for _, other := range []error{nil, errors.New("refused")} {
		synctest.Test(t, func(t *testing.T) {
			limiter := newStartLimiter()
			for range 2 {
				_ = limiter.Wait(t.Context()) // it has no limit yet
			}
			time.AfterFunc(time.Second, func() { limiter.ShouldRetry(other) })
			if got := limiter.isTransient(login.ErrProxySilent); got != (other == nil) {
				t.Errorf("beside %v: got %t", other, got)
			}
		})
	}
}

func TestOptionsThatRejectHostKeysAreRefusedUnlessNone(t *testing.T) {
	for _, name := range refusedOptions {
		inSSHConfig := parseOptions([]string{strings.ToLower(name) + " /keys"}, true)
		for _, options := range []sshOptions{inSSHConfig, parseOptions([]string{name + "=/keys"}, false)} {
			if err := options.checkRefused(); !errorContains(err, "cannot honour "+name) {
				t.Errorf("%v: got %v, want a refusal", options, err)
			}
		}
		overridden := append(parseOptions([]string{name + "=none"}, false), inSSHConfig...)
		if err := overridden.checkRefused(); err != nil || len(overridden.ignored()) > 0 {
			t.Errorf("%v: got %v, with %q ignored", overridden, err, overridden.ignored())
		}
	}
}

func TestVariables(t *testing.T) {
	t.Setenv("LC_ALL", "de_DE")
	t.Setenv("DEPLOY_ID", "7")
	got := endpointWith("h", []string{"SendEnv=LC_* DEPLOY_*", `SetEnv=A=1 B="two words"`}).target.Env
	if want := []string{"DEPLOY_ID=7", "A=1", "B=two words"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnUnusedRouteIsSuggested(t *testing.T) {
	config := &sshConfig{cache: map[sshQuery][]string{{host: "10.9.0.1"}: {"proxyjump gate"},
		{host: "10.8.0.1"}: {"port 22"}}}
	for address, want := range map[string]bool{"10.9.0.1": true, "10.8.0.1": false} {
		timeout := &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonConnect, Err: errors.New("timed out")}
		hint := cause.NextStep(sshrun.ResultOf(config.suggestRoute(t.Context(), address, timeout)))
		if strings.Contains(hint, "ssh_config: true") != want {
			t.Errorf("%s: got %q", address, hint)
		}
	}
}

func TestSSHOptionsSetTrustAndKeys(t *testing.T) {
	e := endpointWith("h", []string{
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
		trust.Policy, trust.Alias, e.identity.Preferred, e.identity.NoAgent, e.knownHostsFiles(), e.options.ignored())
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
		if got := endpointWith("web", test.options).target.ForwardAgent; got != test.want {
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
		e := &endpoint{target: login.Target{Address: "web"}, routeIsSet: test.routeIsSet,
			options: parseOptions(fromSSH, true)}
		if test.user != "" {
			e.target.Users = []string{test.user}
		}
		e.applyAddress()
		err := e.applyRoute()
		got := fmt.Sprintf("%s %s:%d via %s", e.target.Users, e.target.Address, e.target.Port, e.route.Gateways)
		if err != nil || got != test.want {
			t.Errorf("%s: got %s and %v, want %s", test.name, got, err, test.want)
		}
	}
}
