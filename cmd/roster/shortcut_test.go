package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/conformance"
	"github.com/cloudroster/roster/internal/sandbox"
	_ "github.com/cloudroster/roster/internal/seeded"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/ec2"
	"github.com/cloudroster/roster/providers/gce"
	"github.com/cloudroster/roster/roster/fleet"
)

func openFleet(t *testing.T, cloud *sandbox.Cloud) *fleet.Fleet {
	dir, drivers := t.TempDir(), []providers.Driver{ec2.Driver(), gce.Driver()}
	must(t, os.WriteFile(filepath.Join(dir, "key.json"), cloud.ServiceAccountKey("acme"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "config.yaml"), fmt.Appendf(nil, `
providers:
  aws: {driver: ec2, regions: us-east-1, id: a, key: b, endpoint: %[1]q}
  gcp: {driver: gce, service_account_private_key: key.json, endpoint: %[1]q}
hosts:
  db: {via: web}
  web-2: {host: 192.0.2.1}`, cloud.URL()), 0o600))
	f, err := fleet.Open(fleet.Options{ConfigPath: dir, Drivers: drivers})
	must(t, err)
	t.Cleanup(f.Close)
	return f
}

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func TestAskingByNameEqualsListingEverything(t *testing.T) {
	cloud := conformance.Isolate(t)
	f := openFleet(t, cloud)
	cloudName := rapid.SampledFrom([]string{
		"", "web", "web", "web-1", "web 1", "web/ 1", "..web", "-web-1", "web-2", "web!", "Web", "db", "東 京", "w*b", "i-1", "4000000000001", "web-i-1", "web-4000000000001",
	})
	word := rapid.SampledFrom([]string{
		"web", "web-1", "web-2", "web-", "Web", "db", "東-京", "w-b", "web*", "web-?", "w[a-e]b", "web-{1..3}", "web-i*", "i*", "*1", "4*",
		"i-1", "4000000000001", "web-i-1", "web-i-2", "web-4000000000001", "web-4000000000002", "web-1-i-0",
	})
	shortCuts := 0
	rapid.Check(t, func(t *rapid.T) {
		var instances []sandbox.Instance
		for i, name := range rapid.SliceOfN(cloudName, 4, 12).Draw(t, "names") {
			in := providers.Instance{
				Driver: "ec2", ID: fmt.Sprint("i-", i), Account: sandbox.DefaultAccount, Region: "us-east-1", Zone: "us-east1-b", Name: name,
				PrivateIP: "10.0.0.1", State: rapid.SampledFrom([]string{"running", "running", "stopped"}).Draw(t, "state"),
			}
			if name != "" && rapid.IntRange(0, 2).Draw(t, "driver") == 0 {
				in.Driver, in.Account, in.ID = "gce", "acme", fmt.Sprint(4000000000000+i)
			}
			instances = append(instances, sandbox.Instance{Instance: in})
		}
		cloud.Update(func(s *sandbox.State) { s.Instances = instances })
		for range 5 {
			target := strings.Join(rapid.SliceOfN(word, 1, 2).Draw(t, "words"), rapid.SampledFrom([]string{",", " or ", " and not "}).Draw(t, "joint"))
			selected := func(whole bool) (hosts []string) {
				result, err := f.List(t.Context(), fleet.Query{Target: target, Whole: whole})
				if err != nil || len(result.Failures) > 0 {
					t.Fatal(err, result)
				}
				for _, h := range slices.Concat(result.Hosts, result.Stopped) {
					hosts = append(hosts, fmt.Sprint(h.Name, "|", h.Key(), "|", h.Problem, "|", len(h.Jumps)))
				}
				return hosts
			}
			cloud.TakeRequests()
			byName := selected(false)
			if !slices.ContainsFunc(cloud.TakeRequests(), func(r sandbox.Request) bool { return r.Action != "token" && r.Filter == "" }) {
				shortCuts++
			}
			if everything := selected(true); !slices.Equal(byName, everything) {
				t.Fatalf("%s: by name %q, from everything %q", target, byName, everything)
			}
		}
	})
	if shortCuts == 0 {
		t.Error("no target was asked for by name")
	}
}
