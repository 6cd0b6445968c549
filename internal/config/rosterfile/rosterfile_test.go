package rosterfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cloudroster/roster/roster"
)

// read describes each host of a roster as NAME=USER@ADDRESS:PORT, followed by the warnings.
func read(text string) (string, error) {
	var hosts, warnings []string
	warn := func(message string) { warnings = append(warnings, message) }
	entries, err := Read(strings.NewReader(text), "file", "", warn)
	if err != nil {
		return "", err
	}
	inventory, err := new(roster.Config).ResolveEntries(entries)
	if err != nil {
		return "", err
	}
	all, err := inventory.Select("*", nil)
	for _, h := range all.Hosts {
		hosts = append(hosts, fmt.Sprintf("%s=%s@%s:%d%s", h.BareName, h.User(), h.Address, h.Port, h.Fact("instance_id")))
	}
	return strings.Join(append(hosts, warnings...), " "), err
}

func TestRead(t *testing.T) {
	for text, want := range map[string]string{
		"a: h":                               "a=root@h:0[]",
		"\ufeffa: me@h\r\nb:\r\n  port: '2'": "a=me@h:0[] b=root@b:2[]",
		`{"a": {"host": "h", "user": "u"}}`:  "a=u@h:0[]",
		"a: {host: h, minion_opts: {grains: {cloud: {instance_id: i-1}}}}":     "a=@h:0[i-1]",
		"a-i-1: {host: h, minion_opts: {grains: {cloud: {instance_id: i-1}}}}": "a=@h:0[i-1]",
		`{"version": 1, "hosts": [{"name": "a", "address": "h", "port": 22}]}`: "a=@h:0[]",
		"a:\nb: h": "b=root@h:0[] file:1: a is skipped: its entry is empty",
		"{}":       "",
	} {
		if got, err := read(text); got != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		"a:\nhost: h":                   "file:2: host belongs inside a host's entry",
		"a: {hots: h}":                  `file:1: "hots" means nothing to salt-ssh; did you mean "host"?`,
		"":                              "file is empty",
		"# only a comment\n":            "file is empty",
		"web:\n  hosts:\n    web-1:\n":  "file:1: web is a group, so this is an Ansible inventory",
		"prod: {children: {web: }}":     "Ansible inventory",
		"providers: {p: {driver: x}}":   "looks like a config",
		"a: {host: -oProxyCommand=x}":   "file:1: host must be",
		"{% for a in b %}\n":            "render the file",
		"# Written by roster.\nall:\n":  "only writes",
		`{"version": 2, "hosts": [{}]}`: "version",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAJSONHostKeepsItsSettings(t *testing.T) {
	const text = `{"version": 1, "hosts": [
		{"name": "gone", "left_out": "it has no address"},
		{"name": "a", "address": "h", "port": 2222, "user": "ops", "sudo": false,
		 "ssh_options": ["ProxyJump=bastion"], "vars": {"v": [1.10, true, "x"]},
		 "cloud": {"instance_id": "i-1", "tags": {"Role": "web"}}}]}`
	entries, err := Read(strings.NewReader(text), "file", "", nil)
	if err != nil || len(entries) != 1 {
		t.Fatalf("got %v, %v", entries, err)
	}
	e := entries[0]
	layer := e.Layers[0]
	for _, field := range []struct {
		got  any
		want string
	}{
		{e.Origin, "file:3"},
		{e.Instance.Tags, "map[Role:web]"},
		{layer.Port.Value, "2222"},
		{layer.Users.Value, "[ops]"},
		{layer.Sudo.Value, "false"},
		{layer.Route.Value, "ssh_gateway bastion"},
		{layer.Vars, `{"v":[1.10,true,"x"]}`},
	} {
		if got := fmt.Sprint(field.got); got != field.want {
			t.Errorf("got %s, want %s", got, field.want)
		}
	}
}
