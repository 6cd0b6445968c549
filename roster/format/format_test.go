package format_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/config/rosterfile"
	"github.com/cloudroster/roster/internal/testkit/seeded"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/format"
)

type failer interface{ Fatal(...any) }

// usableHosts takes the results of resolving a config, and returns every host that has no problem.
func usableHosts(t failer, inventory *roster.Inventory, err error) []*roster.Host {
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

// writeAndPrune is like write, but also returns copies of the hosts without the names and tags that a warning said were
// left out.
func writeAndPrune(t failer, f format.Format, hosts []*roster.Host) (content []byte, pruned []*roster.Host) {
	var b bytes.Buffer
	var warnings strings.Builder
	warn := func(message string) { warnings.WriteString("\n" + message) }
	if err := format.Write(&b, f, hosts, format.Options{Warn: warn}); err != nil {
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

// fleets draws hosts whose names, tags, key paths and gateways all contain special characters.
func fleets(size int) *rapid.Generator[[]*roster.Host] { return fleetsWithText(size, seeded.Text()) }

// fleetsWithText is like fleets, with names and tags from the given generator.
func fleetsWithText(size int, words *rapid.Generator[string]) *rapid.Generator[[]*roster.Host] {
	validInPath := func(s string) bool {
		return !strings.ContainsFunc(s, escape.IsControl) && !strings.ContainsAny(s, "/$`")
	}
	path := rapid.Map(seeded.Text().Filter(validInPath), func(s string) string { return "/keys/a" + s + "z" })
	gatewayHosts := []string{"gate", "fe80::1%eth0", "::1"}
	return rapid.Custom(func(t *rapid.T) []*roster.Host {
		config := roster.Config{
			Providers: []*roster.Provider{{Name: "p"}},
			IDShapes:  map[string]providers.IDShape{"": {Prefix: "i-", Digits: "0123456789"}},
		}
		var instances []providers.Instance
		for i := range size {
			id := fmt.Sprint("i-", i)
			instances = append(instances, providers.Instance{
				ID:      id,
				Name:    words.Draw(t, "name"),
				State:   providers.StateRunning,
				IPv6:    "2600:1:2:3:4:5:6:7",
				Account: "012345670123",
				Tags:    rapid.MapOfN(words, words, 1, 3).Draw(t, "tags"),
			})
			var route roster.Route
			for hop := range rapid.IntRange(0, 3).Draw(t, "hops") {
				route.Gateways = append(route.Gateways, roster.Gateway{
					User:       "a@b",
					Host:       gatewayHosts[hop],
					Port:       hop,
					PrivateKey: rapid.OneOf(path, rapid.Just("")).Draw(t, "gateway key"),
				})
			}
			layer := &roster.Layer{PrivateKey: setting(path.Draw(t, "key")), Route: setting(route)}
			config.Hosts = append(config.Hosts, &roster.Entry{Name: id, Layers: []*roster.Layer{layer}})
		}
		inventory, err := config.Resolve([]roster.Listing{{Source: roster.Source{Provider: "p"}, Instances: instances}})
		return usableHosts(t, inventory, err)
	})
}

func TestRostersReadBackTheSame(t *testing.T) {
	type roundTripped struct {
		Name, BareName, Address, Key string
		Route                        roster.Route
		Instance                     *providers.Instance
	}
	summarize := func(hosts []*roster.Host) (all []roundTripped) {
		for _, h := range hosts {
			all = append(all, roundTripped{
				Name:     h.Name,
				BareName: h.BareName,
				Address:  h.Address,
				Key:      h.PrivateKey,
				Route:    h.Route,
				Instance: h.Instance,
			})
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
			got := usableHosts(t, inventory, err)
			if diff := cmp.Diff(summarize(want), summarize(got), cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("%s\n%s", diff, content)
			}
		}
	})
}

func TestIndexFindsEveryHostInEveryFormat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hosts := fleets(rapid.IntRange(1, 4).Draw(t, "size")).Draw(t, "hosts")
		for _, name := range format.Names() {
			index, ok := format.Index(write(t, format.Format(name), hosts))
			if !ok || len(index) != len(hosts) {
				t.Fatalf("%s: found %q", name, slices.Collect(maps.Keys(index)))
			}
			// A host's text must not depend on whether other hosts follow it.
			alone, _ := format.Index(write(t, format.Format(name), hosts[:1]))
			first := hosts[0].Name
			if len(alone[first]) == 0 || !bytes.Equal(index[first], alone[first]) {
				t.Fatalf("%s: got %q, but %q when the host is alone", name, index[first], alone[first])
			}
		}
	})
}

func TestOf(t *testing.T) {
	for _, name := range format.Names() {
		f, err := format.Parse(name)
		if err != nil {
			t.Fatal(err)
		}
		if got := format.Detect(write(t, f, nil)); got != f {
			t.Errorf("got %q, want %q", got, f)
		}
	}
	if got := format.Detect([]byte("web: 192.0.2.1\n")); got != "" {
		t.Errorf("got %q for a handwritten roster", got)
	}
}

func TestWriteErrors(t *testing.T) {
	for _, c := range []struct {
		format format.Format
		host   roster.Host
		want   string
	}{
		{format: "jsno", want: `unknown format "jsno"; did you mean "json"?`},
		{format: format.Ansible, host: roster.Host{Name: "web[1:3]"}, want: "would be a range"},
		{format: format.SSHConfig, host: roster.Host{Name: "web*"}, want: "would be a pattern"},
		{format: format.Salt, host: roster.Host{Route: roster.Route{Tunnel: "ssm"}}, want: "no command to open it"},
	} {
		err := format.Write(io.Discard, c.format, []*roster.Host{&c.host}, format.Options{})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.format, err, c.want)
		}
	}
}

func TestHoldsSecret(t *testing.T) {
	fromEnv := func(key string) *tree.Node {
		item := &tree.Node{Kind: tree.String, Key: key, Text: "hunter2", Origin: tree.Origin{Env: "VALUE"}}
		return &tree.Node{Kind: tree.Map, Items: []*tree.Node{item}}
	}
	for _, c := range []struct {
		name string
		host roster.Host
		want []format.Format
	}{
		{name: "no secret"},
		{name: "password", host: roster.Host{Password: "hunter2"}, want: []format.Format{format.Salt, format.Ansible}},
		{name: "passphrase", host: roster.Host{KeyPassphrase: "hunter2"}, want: []format.Format{format.Salt}},
		{name: "secret var", host: roster.Host{Vars: fromEnv("api_token")}, want: []format.Format{format.Ansible}},
		{
			name: "other var from the environment",
			host: roster.Host{Vars: fromEnv("license")},
			want: []format.Format{format.JSON, format.Ansible},
		},
	} {
		c.host.Name = "web"
		hosts := []*roster.Host{&c.host}
		for _, name := range format.Names() {
			f := format.Format(name)
			want := slices.Contains(c.want, f)
			if got := format.HoldsSecret(f, hosts); got != want {
				t.Errorf("%s, %s: HoldsSecret = %t", c.name, f, got)
			}
			if got := bytes.Contains(write(t, f, hosts), []byte("hunter2")); got != want {
				t.Errorf("%s, %s: the secret is written: %t", c.name, f, got)
			}
		}
	}
}

func TestAnsibleGroupLoopIsLeftOut(t *testing.T) {
	host := &roster.Host{
		Name:   "web",
		Groups: []string{"a", "b"},
		Keyed:  []roster.Membership{{Group: "a", Parent: "b"}, {Group: "b", Parent: "a"}},
	}
	var content strings.Builder
	var warnings []string
	options := format.Options{Warn: func(message string) { warnings = append(warnings, message) }}
	if err := format.Write(&content, format.Ansible, []*roster.Host{host}, options); err != nil {
		t.Fatal(err)
	}
	const wantGroups = `
  children:
    "b":
      hosts:
        "web": {}
      children:
        "a": {}
"a":
  hosts:
    "web": {}
`
	if !strings.HasSuffix(content.String(), wantGroups) {
		t.Errorf("got\n%s", &content)
	}
	if want := []string{"the group b is not put in a, because they would form a loop"}; !slices.Equal(warnings, want) {
		t.Errorf("got the warnings %q", warnings)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(`a: 192.0.2.1
b: &b {host: u@h, port: 1, priv: k, ssh_options: ['ProxyCommand="ssh -W %h:%p g"']}
c: {<<: *b}`))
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
		hosts := usableHosts(t, inventory, nil)
		written := write(t, format.Salt, hosts)
		again, err := rosterfile.Read(bytes.NewReader(written), "file", "", nil)
		if err != nil || len(again) != len(hosts) {
			t.Errorf("%d hosts read back as %d: %v\n%s", len(hosts), len(again), err, written)
		}
	})
}
