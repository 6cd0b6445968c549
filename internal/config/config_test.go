package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

var drivers = []providers.Driver{{
	Name: "ec2",
	Keys: []providers.Key{{Name: "regions", List: true}, {Name: "location"}, {Name: "id"}},
}}

// writeFiles writes files under dir, and creates their folders.
func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// loadFiles loads a config folder that holds files. A file named "map" is loaded as a salt-cloud map.
func loadFiles(t *testing.T, files map[string]string) (*Config, error) {
	dir := t.TempDir()
	writeFiles(t, dir, files)
	var maps []string
	if _, hasMap := files["map"]; hasMap {
		maps = []string{filepath.Join(dir, "map")}
	}
	return load(dir, maps, drivers)
}

func TestScalarsKeepTheirSpelling(t *testing.T) {
	c, err := loadFiles(t, map[string]string{
		"config.yaml": "providers:\n  My.Acct: {driver: ec2, id: 012345670123}\nhosts:\n  007: {host: 1.10}\n",
	})
	if err != nil {
		t.Fatal(err)
	}
	p, h := c.Providers[0], c.Hosts[0]
	if p.Name != "My.Acct" || p.Options["id"][0] != "012345670123" || h.Name != "007" || h.Address != "1.10" {
		t.Errorf("got %+v and %+v", p, h)
	}
}

func TestAChildsRouteReplacesItsParents(t *testing.T) {
	c, err := loadFiles(t, map[string]string{"config.yaml": `
profiles:
  child: {extends: parent, proxy_command: nc %h %p}
  parent: {ssh_gateway: gate, ssh_username: kept}
hosts:
  h: {host: 192.0.2.1, profile: child}`})
	if err != nil {
		t.Fatal(err)
	}
	inventory, _ := c.Resolve(nil)
	sel, _ := inventory.Select("h", nil)
	if h := sel.Hosts[0]; h.Route.String() != "proxy_command nc %h %p" || h.User() != "kept" {
		t.Errorf("got %s as %s", h.Route, h.User())
	}
}

func TestSaltProvidersInOnePlaceOnly(t *testing.T) {
	files := map[string]string{"cloud": "location: eu-west-1\nproviders:\n  a: {driver: ec2}\n"}
	if c, err := loadFiles(t, files); err != nil || c.Providers[0].Options["regions"][0] != "eu-west-1" {
		t.Fatalf("got %+v, %v", c, err)
	}
	files["cloud.providers"] = "b: {driver: ec2}\n"
	if _, err := loadFiles(t, files); err == nil || !strings.Contains(err.Error(), "cloud:2: providers are set both") {
		t.Errorf("got %v", err)
	}
}

// FuzzLoad checks that whatever loads also resolves, or is refused, without a panic.
func FuzzLoad(f *testing.F) {
	f.Add(
		"defaults: {via: a, salt: {minion_opts: {}}}\n"+
			"providers: {p: {driver: ec2, only: not b, name_from: [tag.X]}}\n"+
			"profiles: {q: {match: '*', ssh_options: [ProxyJump=a]}}\n"+
			"hosts: {a: {host: a, profile: q}}\ngroups: {g: a}",
		"s: [{driver: ec2, ssh_gateway: g}, {provider: other}]\nt: {extends: 's:ec2'}",
		"u: {provider: s, tag: {a: b}}\nv: {extends: u}",
	)
	f.Fuzz(func(t *testing.T, native, saltProviders, saltProfiles string) {
		if strings.Contains(saltProviders+saltProfiles, "include") {
			t.Skip("it would read other files")
		}
		c, err := loadFiles(t, map[string]string{
			"config.yaml":     native,
			"cloud.providers": saltProviders,
			"cloud.profiles":  saltProfiles,
		})
		if err != nil {
			return
		}
		var listings []roster.Listing
		for _, p := range c.Providers {
			listings = append(listings, roster.Listing{
				Source: roster.Source{Provider: p.Name},
				Instances: []providers.Instance{
					{ID: "i-1", Name: "b", State: providers.StateRunning, PrivateIP: "10.0.0.1"},
				},
			})
		}
		inventory, err := c.Resolve(listings)
		if err != nil {
			return
		}
		if sel, err := inventory.Select("*", nil); err == nil {
			for _, h := range sel.Usable() {
				if !netname.IsAddress(h.Address) || len(h.Explain()) == 0 {
					t.Errorf("%s has the address %q", h.Name, h.Address)
				}
			}
		}
	})
}

func TestSaltsKeyIsFoundUnderRootDir(t *testing.T) {
	root := t.TempDir()
	for pki, want := range map[string]string{
		"":             "etc/salt/pki/master",
		"/keys":        "keys",
		"keys":         "keys",
		root + "/keys": "keys",
		root + "-2":    root + "-2",
	} {
		key := filepath.Join(root, want, "ssh", "salt-ssh.rsa")
		if err := errors.Join(os.MkdirAll(filepath.Dir(key), 0o700), os.WriteFile(key, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		c, err := loadFiles(t, map[string]string{"master": "root_dir: " + root + "\npki_dir: " + pki})
		if err != nil {
			t.Fatal(err)
		}
		if got := c.saltKey(t.TempDir()); got != key {
			t.Errorf("pki_dir %q: got %q", pki, got)
		}
	}
}

func TestMistakesInConfigYAML(t *testing.T) {
	for text, want := range map[string]string{
		"provider: {}":                                   `unknown key "provider"; did you mean "providers"?`,
		"options: {parallel: 0}":                         `parallel: "0" is not a number of hosts`,
		"providers: {p: {id: a}}":                        "provider p has no driver; add driver: ec2",
		"providers: {p: {driver: ec2, regions: []}}":     "regions is an empty list",
		"providers: {p: {driver: ec2, name_from: name}}": `name_from cannot be "name"`,
		"profiles: {a: {provider: p}}":                   `unknown provider "p"`,
		"profiles: {a: {extends: b}}":                    `unknown profile "b"`,
		"profiles: {a: {extends: b}, b: {extends: a}}":   "extends forms a loop: a -> b -> a",
		"hosts: {h: {host: a, tunnel: ssm}}":             "a tunnel works only for a cloud instance",
		"state: s3://ops":                                "state is an option, so write it under options",
		"keyed_groups: [{split: x}]":                     "a keyed group needs a name",
		"include: other.yaml":                            "an included file is missing",
		"include: '*.yaml'":                              "include takes no glob",
		"include: config.yaml":                           "the includes form a loop",
	} {
		_, err := loadFiles(t, map[string]string{"config.yaml": text})
		if !strings.Contains(fmt.Sprint(err), "config.yaml:1: "+want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestLaterFilesTakePrecedence(t *testing.T) {
	c, err := loadFiles(t, map[string]string{
		"base.yaml":             "groups: {a: base, b: base, c: base}\nschedules: {x: {old: 1}, y: {old: 1}}",
		"config.yaml":           "include: base.yaml\ngroups: {b: main, c: main}\nschedules: {y: {new: 2}}",
		"config.d/local.yaml":   "include: ../base.yaml\ngroups: {c: local}",
		"config.d/.hidden.yaml": "groups: {d: hidden}",
	})
	if err != nil {
		t.Fatal(err)
	}
	var groups []string
	for _, g := range c.Groups {
		groups = append(groups, g.Name+"="+g.Target.Value)
	}
	if want := []string{"a=base", "b=main", "c=local"}; !slices.Equal(groups, want) {
		t.Errorf("got the groups %q, want %q", groups, want)
	}
	if got, want := c.Schedules.String(), `{"x":{"old":1},"y":{"new":2}}`; got != want {
		t.Errorf("got the schedules %s, want %s", got, want)
	}
}

func TestValuesFromTheEnvironmentAreNotRevealed(t *testing.T) {
	t.Setenv("TEST_SECRET", "hunter2")
	c, err := loadFiles(t, map[string]string{"config.yaml": "providers: {p: {driver: ec2, id: !env TEST_SECRET}}"})
	if err != nil {
		t.Fatal(err)
	}
	if got := c.Providers[0].Options["id"][0]; got != "hunter2" {
		t.Errorf("got the id %q", got)
	}
	if got := c.OptionsAsWritten["p"]; got != "id=\"!env TEST_SECRET\"\n" {
		t.Errorf("got the options %q", got)
	}
	_, err = loadFiles(t, map[string]string{"config.yaml": "defaults: {become: !env TEST_SECRET}"})
	if !strings.Contains(fmt.Sprint(err), "become cannot be $TEST_SECRET") {
		t.Errorf("got %v", err)
	}
}
