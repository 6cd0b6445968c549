package format_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/interop"
	"github.com/cloudroster/roster/internal/seeded"
	"github.com/cloudroster/roster/internal/text"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/format"
)

type failer interface{ Fatal(...any) }

func all(t failer, inventory *roster.Inventory, err error) []*roster.Host {
	if err != nil {
		t.Fatal(err)
	}
	sel, err := inventory.Select("*", nil)
	if err != nil {
		t.Fatal(err)
	}
	return sel.Usable()
}

func write(t failer, f format.Format, hosts []*roster.Host) []byte {
	var b bytes.Buffer
	if err := format.Write(&b, f, hosts, format.Options{}); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func setting[T any](v T) *roster.Setting[T] { return &roster.Setting[T]{Value: v} }

// fleets draws hosts whose names, tags, key paths and gateways are all hostile.
func fleets(size int) *rapid.Generator[[]*roster.Host] {
	path := rapid.Map(seeded.Text().Filter(func(s string) bool { return !strings.ContainsFunc(s, text.Control) && !strings.ContainsAny(s, "/$`") }),
		func(s string) string { return "/keys/a" + s + "z" })
	return rapid.Custom(func(t *rapid.T) []*roster.Host {
		config := roster.Config{Providers: []*roster.Provider{{Name: "p"}}}
		var instances []providers.Instance
		for i := range size {
			id := fmt.Sprint("i-", i)
			instances = append(instances, providers.Instance{
				ID: id, Name: seeded.Text().Draw(t, "name"), State: providers.StateRunning, IPv6: "2600:1:2:3:4:5:6:7", Account: "012345670123",
				Tags: rapid.MapOfN(seeded.Text(), seeded.Text(), 1, 3).Draw(t, "tags"),
			})
			var route roster.Route
			for hop := range rapid.IntRange(0, 3).Draw(t, "hops") {
				route.Gateways = append(route.Gateways, roster.Gateway{
					User: "a@b", Host: []string{"gate", "fe80::1%eth0", "::1"}[hop], Port: hop, PrivateKey: rapid.OneOf(path, rapid.Just("")).Draw(t, "gateway key"),
				})
			}
			layer := &roster.Layer{PrivateKey: setting(path.Draw(t, "key")), Route: setting(route)}
			config.Hosts = append(config.Hosts, &roster.Entry{Name: id, Layers: []*roster.Layer{layer}})
		}
		inventory, err := config.Resolve([]roster.Listing{{Source: roster.Source{Provider: "p"}, Instances: instances}})
		return all(t, inventory, err)
	})
}

func TestRostersReadBackTheSame(t *testing.T) {
	type essence struct {
		Name, BareName, Address, Key string
		Route                        roster.Route
		Instance                     *providers.Instance
	}
	essences := func(hosts []*roster.Host) (all []essence) {
		for _, h := range hosts {
			all = append(all, essence{h.Name, h.BareName, h.Address, h.PrivateKey, h.Route, h.Instance})
		}
		return all
	}
	rapid.Check(t, func(t *rapid.T) {
		hosts := fleets(4).Draw(t, "hosts")
		for _, f := range []format.Format{format.Salt, format.JSON} {
			content := write(t, f, hosts)
			entries, err := format.Read(bytes.NewReader(content), "file", format.ReadOptions{})
			if err != nil {
				t.Fatalf("%v\n%s", err, content)
			}
			inventory, err := new(roster.Config).ResolveEntries(entries)
			if diff := cmp.Diff(essences(hosts), essences(all(t, inventory, err))); diff != "" {
				t.Fatalf("%s\n%s", diff, content)
			}
		}
	})
}

func TestIndexFindsEveryHostInEveryFormat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hosts := fleets(rapid.IntRange(1, 4).Draw(t, "size")).Draw(t, "hosts")
		for _, name := range format.Names() {
			index, ours := format.Index(write(t, format.Format(name), hosts))
			last, _ := format.Index(write(t, format.Format(name), hosts[:1]))
			if !ours || len(index) != len(hosts) || len(last[hosts[0].Name]) == 0 || !bytes.Equal(index[hosts[0].Name], last[hosts[0].Name]) {
				t.Fatalf("%s: found %q", name, slices.Collect(maps.Keys(index)))
			}
		}
	})
}

// The first line is dropped so that Jinja does run, as when rosters are concatenated.
const pythonLoader = `
import json, sys, jinja2, yaml
text = sys.stdin.read()
class Loader(yaml.SafeLoader): pass
Loader.add_constructor("!unsafe", lambda loader, node: node.value)
if sys.argv[1] == "salt":
    text = jinja2.Environment(undefined=jinja2.StrictUndefined).from_string(text.split("\n", 1)[1]).render()
    hosts = {k: v["minion_opts"]["grains"]["cloud"] for k, v in yaml.load(text, Loader).items()}
else:
    hosts = {k: v["cloud"] for k, v in yaml.load(text, Loader)["all"]["hosts"].items()}
assert all(type(k) is str for cloud in hosts.values() for k in [*hosts, *cloud["tags"]])
json.dump(hosts, sys.stdout)
`

func TestAnyNameAndTagReadsBackThroughJinjaAndPyYAML(t *testing.T) {
	python := interop.Python(t)
	type cloud struct {
		Name    string            `json:"cloud_name"`
		IPv6    string            `json:"ipv6"`
		Account string            `json:"account"`
		Tags    map[string]string `json:"tags"`
	}
	for seed := range 3 {
		hosts, want := fleets(200).Example(seed), map[string]cloud{}
		for _, h := range hosts {
			want[h.Name] = cloud{h.Instance.Name, h.Instance.IPv6, h.Instance.Account, h.Instance.Tags}
		}
		for _, f := range []format.Format{format.Salt, format.Ansible} {
			cmd := exec.Command(python, "-X", "utf8", "-c", pythonLoader, string(f))
			cmd.Stdin, cmd.Stderr = bytes.NewReader(write(t, f, hosts)), t.Output()
			out, err := cmd.Output()
			var got map[string]cloud
			if err != nil || json.Unmarshal(out, &got) != nil || !cmp.Equal(want, got) {
				t.Fatalf("%s, seed %d: %v\n%s", f, seed, err, cmp.Diff(want, got))
			}
		}
	}
}

func TestSSHReadsBackItsConfig(t *testing.T) {
	ssh, file, hosts := interop.Need(t, "ssh"), filepath.Join(t.TempDir(), "config"), fleets(60).Example(1)
	if err := os.WriteFile(file, write(t, format.SSHConfig, hosts), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, h := range hosts {
		out, err := exec.Command(ssh, "-G", "-F", file, "--", h.Name).CombinedOutput()
		for _, want := range []string{"\nhostname " + h.Address + "\n", "\nidentityfile " + strings.ReplaceAll(h.PrivateKey, "%", "%%") + "\n"} {
			if err != nil || !strings.Contains(string(out), want) {
				t.Fatalf("%s: %v; no %q in\n%s", h.Name, err, want, out)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("a: 192.0.2.1\nb: &b {host: u@h, port: 1, priv: k, ssh_options: ['ProxyCommand=\"ssh -W %h:%p g\"']}\nc: {<<: *b}"))
	f.Add(write(f, format.Salt, fleets(2).Example(1)))
	f.Add(write(f, format.JSON, fleets(2).Example(1)))
	f.Fuzz(func(t *testing.T, content []byte) {
		format.Index(content)
		entries, err := format.Read(bytes.NewReader(content), "file", format.ReadOptions{})
		if err != nil {
			return
		}
		inventory, err := new(roster.Config).ResolveEntries(entries)
		if err != nil {
			return
		}
		hosts := all(t, inventory, nil)
		written := write(t, format.Salt, hosts)
		if again, err := format.Read(bytes.NewReader(written), "file", format.ReadOptions{}); err != nil || len(again) != len(hosts) {
			t.Errorf("%d hosts read back as %d: %v\n%s", len(hosts), len(again), err, written)
		}
	})
}
