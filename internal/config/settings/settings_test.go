package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

func parse(t *testing.T, text string) *tree.Node {
	node, err := yamlfile.Parse("/conf/file", []byte(text), yamlfile.MaxSize)
	if err != nil {
		t.Fatal(err)
	}
	return node
}

func TestBothSpellingsGiveTheSameLayer(t *testing.T) {
	var dec yamlfile.Decoder
	config := FromConfig(&dec, "", parse(t, `{ssh_username: ops, ssh_port: 2222, private_key: my key,
		ssh_password: hush, sudo: yes, sudo_user: app, tty: no, ssh_gateway: me@gate,
		ssh_options: [SetEnv=A=b c], salt: {thin_dir: /t}}`), nil, nil)
	entry := FromRoster(&dec, "", parse(t, `{host: h, user: ops, port: "2222", priv: "'\"my key\"'", passwd: hush,
		sudo: true, sudo_user: app, tty: false, ssh_options: [ProxyJump=me@gate, "SetEnv='A=b c'"], thin_dir: /t}`))
	if dec.Err != nil || config.PrivateKey.Value != "/conf/my key" {
		t.Fatalf("got %+v, %v", config.PrivateKey, dec.Err)
	}
	ignored := cmp.Options{cmpopts.IgnoreTypes(roster.Origin{}), cmpopts.IgnoreFields(tree.Node{}, "Key")}
	if diff := cmp.Diff(config, entry, ignored); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesInAConfigAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"user: a":                          `did you mean "ssh_username"`,
		"password: a":                      `did you mean "ssh_password"`,
		"ssh_prot: 22":                     `did you mean "ssh_port"`,
		"timeout: 5":                       `unknown key "timeout"`,
		"{private_key: a, ssh_keyfile: b}": "one setting",
		"via: a\nproxy_command: b":         "file:2: proxy_command is a second route, after the one on line 1",
		"via: []":                          "write none for no route",
		"tunnel: wormhole":                 "use one of pipe, none",
		"ssh_gateway: a b":                 "hop 1 is not of the form",
		"salt: {host: elsewhere}":          "salt cannot set host",
	} {
		var dec yamlfile.Decoder
		FromConfig(&dec, "", parse(t, text), nil, []string{"pipe"})
		if !strings.Contains(fmt.Sprint(dec.Err), want) {
			t.Errorf("%s: got %v", text, dec.Err)
		}
	}
}

func TestNoneDoesNotConflictWithAnotherRoute(t *testing.T) {
	var dec yamlfile.Decoder
	layer := FromConfig(&dec, "", parse(t, "{via: none, tunnel: pipe, ssh_gateway: none}"), nil, []string{"pipe"})
	if dec.Err != nil || layer.Route.Value.String() != "tunnel pipe" {
		t.Errorf("got %v, %v", layer.Route, dec.Err)
	}
}

func TestEachKeySetsItsOwnField(t *testing.T) {
	on := &roster.Setting[bool]{Value: true}
	for text, want := range map[string]roster.Layer{
		"sudo: yes":                  {Sudo: on},
		"tty: yes":                   {TTY: on},
		"raw: yes":                   {Raw: on},
		"instance_connect: yes":      {InstanceConnect: on},
		"ssh_config: yes":            {SSHConfig: on},
		"become: doas":               {Become: &roster.Setting[string]{Value: "doas"}},
		"ssh_interface: ipv6":        {Interfaces: &roster.Setting[[]string]{Value: []string{"ipv6"}}},
		"ssh_gateway_username: me":   {GatewayUser: &roster.Setting[string]{Value: "me"}},
		"ssh_gateway_port: 2222":     {GatewayPort: &roster.Setting[int]{Value: 2222}},
		"ssh_gateway_private_key: k": {GatewayKey: &roster.Setting[string]{Value: "/conf/k"}},
		"ansible_omit: ansible_user": {AnsibleOmit: &roster.Setting[[]string]{Value: []string{"ansible_user"}}},
		"vars_from: {a: zone}": {
			VarsFrom: &roster.Setting[[]roster.VarFrom]{Value: []roster.VarFrom{{Name: "a", Patterns: []string{"zone"}}}},
		},
	} {
		var dec yamlfile.Decoder
		got := FromConfig(&dec, "", parse(t, text), nil, nil)
		if diff := cmp.Diff(&want, got, cmpopts.IgnoreTypes(roster.Origin{})); dec.Err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", text, dec.Err, diff)
		}
	}
}
