package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

var drivers = []providers.Driver{{Name: "ec2", Keys: []providers.Key{{Name: "regions", List: true}, {Name: "location"}, {Name: "id"}}}}

func loadFiles(t *testing.T, files map[string]string) (*Config, error) {
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return load(dir, nil, drivers)
}

func TestScalarsKeepTheirSpelling(t *testing.T) {
	c, err := loadFiles(t, map[string]string{"config.yaml": "providers:\n  My.Acct: {driver: ec2, id: 012345670123}\nhosts:\n  007: {host: 1.10}\n"})
	if err != nil {
		t.Fatal(err)
	}
	if p, h := c.Providers[0], c.Hosts[0]; p.Name != "My.Acct" || p.Options["id"][0] != "012345670123" || h.Name != "007" || h.Address != "1.10" {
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
	f.Add("defaults: {via: a, salt: {minion_opts: {}}}\nproviders: {p: {driver: ec2, only: not b, name_from: [tag.X]}}\n"+
		"profiles: {q: {match: '*', ssh_options: [ProxyJump=a]}}\nhosts: {a: {host: a, profile: q}}\ngroups: {g: a}",
		"s: [{driver: ec2, ssh_gateway: g}, {provider: other}]\nt: {extends: 's:ec2'}", "u: {provider: s, tag: {a: b}}\nv: {extends: u}")
	f.Fuzz(func(t *testing.T, native, saltProviders, saltProfiles string) {
		if strings.Contains(saltProviders+saltProfiles, "include") {
			t.Skip("it would read other files")
		}
		c, err := loadFiles(t, map[string]string{"config.yaml": native, "cloud.providers": saltProviders, "cloud.profiles": saltProfiles})
		if err != nil {
			return
		}
		var listings []roster.Listing
		for _, p := range c.Providers {
			listings = append(listings, roster.Listing{Source: roster.Source{Provider: p.Name}, Instances: []providers.Instance{
				{ID: "i-1", Name: "b", State: providers.StateRunning, PrivateIP: "10.0.0.1"},
			}})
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
	for pki, want := range map[string]string{"": "etc/salt/pki/master", "/keys": "keys", "keys": "keys", root + "/keys": "keys", root + "-2": root + "-2"} {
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
