package format_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/config/rosterfile"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/testkit/seeded"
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

// writeAndPrune also returns copies of the hosts without the names and tags that a warning said were left out.
func writeAndPrune(t failer, f format.Format, hosts []*roster.Host) (content []byte, pruned []*roster.Host) {
	var b bytes.Buffer
	var warnings strings.Builder
	if err := format.Write(&b, f, hosts, format.Options{Warn: func(message string) { warnings.WriteString("\n" + message) }}); err != nil {
		t.Fatal(err)
	}
	for _, h := range hosts {
		leftOut := func(key, _ string) bool {
			return strings.Contains(warnings.String(), fmt.Sprintf("\n%s: %q is left out", h.Name, key))
		}
		host := *h
		in := *h.Instance
		in.Tags = maps.Clone(in.Tags)
		maps.DeleteFunc(in.Tags, leftOut)
		if leftOut("cloud_name", "") {
			in.Name = ""
		}
		host.Instance = &in
		pruned = append(pruned, &host)
	}
	return b.Bytes(), pruned
}

func setting[T any](v T) *roster.Setting[T] { return &roster.Setting[T]{Value: v} }

// fleets draws hosts whose names, tags, key paths and gateways are all hostile.
func fleets(size int) *rapid.Generator[[]*roster.Host] { return fleetsOf(size, seeded.Text()) }

// fleetsOf is like fleets, with names and tags from the given generator.
func fleetsOf(size int, words *rapid.Generator[string]) *rapid.Generator[[]*roster.Host] {
	path := rapid.Map(seeded.Text().Filter(func(s string) bool {
		return !strings.ContainsFunc(s, escape.IsControl) && !strings.ContainsAny(s, "/$`")
	}),
		func(s string) string { return "/keys/a" + s + "z" })
	return rapid.Custom(func(t *rapid.T) []*roster.Host {
		config := roster.Config{Providers: []*roster.Provider{{Name: "p"}}}
		var instances []providers.Instance
		for i := range size {
			id := fmt.Sprint("i-", i)
			instances = append(instances, providers.Instance{
				ID: id, Name: words.Draw(t, "name"), State: providers.StateRunning, IPv6: "2600:1:2:3:4:5:6:7", Account: "012345670123",
				Tags: rapid.MapOfN(words, words, 1, 3).Draw(t, "tags"),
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
			content, want := writeAndPrune(t, f, hosts)
			if f == format.Salt && bytes.Contains(content, []byte("{")) {
				t.Fatalf("Jinja could read a brace in\n%s", content)
			}
			entries, err := rosterfile.Read(bytes.NewReader(content), "file", "", nil)
			if err != nil {
				t.Fatalf("%v\n%s", err, content)
			}
			inventory, err := new(roster.Config).ResolveEntries(entries)
			if diff := cmp.Diff(essences(want), essences(all(t, inventory, err)), cmpopts.EquateEmpty()); diff != "" {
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

func FuzzRead(f *testing.F) {
	f.Add([]byte("a: 192.0.2.1\nb: &b {host: u@h, port: 1, priv: k, ssh_options: ['ProxyCommand=\"ssh -W %h:%p g\"']}\nc: {<<: *b}"))
	f.Add(write(f, format.Salt, fleets(2).Example(1)))
	f.Add(write(f, format.JSON, fleets(2).Example(1)))
	f.Fuzz(func(t *testing.T, content []byte) {
		format.Index(content)
		entries, err := rosterfile.Read(bytes.NewReader(content), "file", "", nil)
		if err != nil {
			return
		}
		inventory, err := new(roster.Config).ResolveEntries(entries)
		if err != nil {
			return
		}
		hosts := all(t, inventory, nil)
		written := write(t, format.Salt, hosts)
		if again, err := rosterfile.Read(bytes.NewReader(written), "file", "", nil); err != nil || len(again) != len(hosts) {
			t.Errorf("%d hosts read back as %d: %v\n%s", len(hosts), len(again), err, written)
		}
	})
}
