package sshopt

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/roster"
)

func TestParseGateways(t *testing.T) {
	for s, want := range map[string]string{
		"gate":                      "[gate]",
		"me@gate:2222, ssh://other": "[me@gate:2222 other]",
		"a@b@gate":                  "[a@b@gate]",
		"[::1]:22":                  "[[::1]:22]",

		"":                 "error",
		"gate:0":           "error",
		"gate:http":        "error",
		"-oProxyCommand=x": "error",
		"a b@gate":         "error",
		"gate,":            "error",
	} {
		chain, err := ParseGateways(s)
		got := fmt.Sprint(chain)
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", s, got, want)
		}
	}
}

func TestAChainReadsBackAsItWasWritten(t *testing.T) {
	for _, chain := range [][]roster.Gateway{
		{{Host: "a"}, {User: "me", Host: "::1", Port: 2222}},
		{{Host: "a", PrivateKey: `/keys/100% "mine"`}},
		{
			{Host: "a", InstanceID: "i-1"},
			{Host: "b", PrivateKey: "/k"},
			{Host: "c", User: "u", Port: 1, InstanceID: "i-2"},
		},
		{{Host: "a", ProxyCommand: "nc %h %p"}, {Host: "b"}},
	} {
		option := ChainOption(chain, "/state/known hosts")
		if route, _, err := TakeRoute([]string{option}); err != nil || !slices.Equal(route.Gateways, chain) {
			t.Errorf("%s: got %#v, %v", option, route, err)
		}
	}
}

func TestTakeRoute(t *testing.T) {
	for options, want := range map[string]string{
		"Compression=yes":                        "<nil> [Compression=yes]",
		"proxyjump a|ProxyCommand=b|Port 1":      "ssh_gateway a [Port 1]",
		"ProxyCommand=none|ProxyJump=a":          "none []",
		"ProxyCommand=ssh -q -W %h:%p me@a -p 2": "ssh_gateway me@a:2 []",
		// A gateway cannot represent these commands.
		"ProxyJump=a,%r@gate.%h":               "proxy_command ssh -W '[%h]:%p' -J a ssh://%r@gate.%h []",
		"ProxyCommand=ssh -W %h:%p -F other a": "proxy_command ssh -W %h:%p -F other a []",
		"ProxyCommand=ssh -W %h:%p $GATE":      "proxy_command ssh -W %h:%p $GATE []",
		"ProxyCommand=ssh -W other:22 a":       "proxy_command ssh -W other:22 a []",
	} {
		route, rest, err := TakeRoute(strings.Split(options, "|"))
		if got := fmt.Sprint(route, rest); got != want || err != nil {
			t.Errorf("%s: got %s, %v", options, got, err)
		}
	}
	if _, _, err := TakeRoute([]string{"Compression"}); err == nil {
		t.Error("an option with no value was accepted")
	}
}

// FuzzRoutes checks that whatever is read as a chain of gateways is written as an option that means the same.
func FuzzRoutes(f *testing.F) {
	f.Add("ProxyJump=me@a:2222,ssh://[::1]")
	f.Add(`ProxyCommand="ssh -q -i '/a key' -W %h:%p me@a -p 2"`)
	f.Add(ChainOption([]roster.Gateway{
		{Host: "a", ProxyCommand: "nc %h %p"},
		{Host: "b", User: "u", InstanceID: "i-2", PrivateKey: "/k"},
	}, "/pins"))
	f.Fuzz(func(t *testing.T, option string) {
		route, _, err := TakeRoute([]string{option})
		if err != nil || route == nil || route.Gateways == nil {
			return
		}
		written := ChainOption(route.Gateways, "/pins")
		if again, _, err := TakeRoute([]string{written}); err != nil || !slices.Equal(again.Gateways, route.Gateways) {
			t.Errorf("%#v is written as %s, and read back as %#v, %v", route.Gateways, written, again, err)
		}
	})
}
