package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	_ "github.com/cloudroster/roster/internal/testkit/seeded"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/ec2"
	"github.com/cloudroster/roster/providers/gce"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

func openFleet(t *testing.T, cloud *sandbox.Cloud) *fleet.Fleet {
	dir := t.TempDir()
	drivers := []providers.Driver{ec2.Driver(), gce.Driver()}
	must(t, os.WriteFile(filepath.Join(dir, "key.json"), cloud.ServiceAccountKey("acme"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "config.yaml"), fmt.Appendf(nil, `
providers:
  aws: {driver: ec2, regions: us-east-1, id: a, key: b, endpoint: %[1]q}
  gcp: {driver: gce, service_account_private_key: key.json, endpoint: %[1]q}
groups:
  front: tag.role={web,api}
  env_prod: tag.role=db
keyed_groups: ["env_{tag.env}"]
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

func TestANarrowListingEqualsAWholeOne(t *testing.T) {
	for name, value := range map[string]string{"HOME": t.TempDir(), "AWS_EC2_METADATA_DISABLED": "true",
		"GCE_METADATA_HOST": "127.0.0.1:9"} {
		t.Setenv(name, value)
	}
	_, cloud, _, _ := startWorld(t)
	f := openFleet(t, cloud)
	cloudName := rapid.SampledFrom([]string{
		"", "web", "web", "web-1", "web 1", "web/ 1", "..web", "-web-1", "web-2", "web!", "Web", "db", "東 京", "w*b",
		"i-1", "4000000000001", "web-i-1", "web-4000000000001",
	})
	word := rapid.SampledFrom([]string{
		"web", "web-1", "web-2", "web-", "Web", "db", "東-京", "w-b", "web*", "web-?", "w[a-e]b", "web-{1..3}",
		"web-i*", "i*", "*1", "4*",
		"i-1", "4000000000001", "web-i-1", "web-i-2", "web-4000000000001", "web-4000000000002", "web-1-i-0",
	})
	fact := rapid.SampledFrom([]string{
		"tag.role=web", "tag.role=web", "tag.role={db,api}", "tag.role=w*", "tag.role!=web", `tag.role="a\b"`,
		`tag.role=""`, "tag.env=prod", "tag.none=x", "@front", "@env_prod", "@env_test",
		"zone=us-east1-b", "zone=us-east-1a", "type=small", "instance_id=i-1", `cloud_name="web 1"`, "driver=gce",
		"(tag.env=prod or tag.role=db)",
	})
	role := rapid.SampledFrom([]string{"web", "web", "db", "api", "Web", `a\b`, ""})
	env := rapid.SampledFrom([]string{"prod", "test"})
	shortCuts := map[bool]int{} // by whether the target began with a fact
	rapid.Check(t, func(t *rapid.T) {
		var instances []sandbox.Instance
		for i, name := range rapid.SliceOfN(cloudName, 4, 12).Draw(t, "names") {
			in := providers.Instance{
				Driver: "ec2", ID: fmt.Sprint("i-", i), Account: sandbox.DefaultAccount, Region: "us-east-1", Name: name,
				Zone:      rapid.SampledFrom([]string{"us-east1-b", "us-east1-c"}).Draw(t, "zone"),
				Type:      rapid.SampledFrom([]string{"small", "large"}).Draw(t, "type"),
				Tags:      map[string]string{"role": role.Draw(t, "role"), "env": env.Draw(t, "env")},
				PrivateIP: "10.0.0.1", State: rapid.SampledFrom([]string{"running", "running", "stopped"}).Draw(t, "state"),
			}
			if name != "" && rapid.IntRange(0, 2).Draw(t, "driver") == 0 {
				in.Driver = "gce"
				in.Account = "acme"
				in.ID = fmt.Sprint(4000000000000 + i)
			}
			instances = append(instances, sandbox.Instance{Instance: in})
		}
		cloud.Update(func(s *sandbox.State) { s.Instances = instances })
		for n := range 10 {
			target := strings.Join(rapid.SliceOfN(word, 1, 2).Draw(t, "words"),
				rapid.SampledFrom([]string{",", " or ", " and not "}).Draw(t, "joint"))
			byFact := n%2 == 0
			if byFact {
				terms := append(rapid.SliceOfN(rapid.OneOf(fact, word), 0, 2).Draw(t, "more"), fact.Draw(t, "fact"))
				slices.Reverse(terms)
				target = strings.Join(terms, rapid.SampledFrom([]string{" and ", " or ", " and not "}).Draw(t, "joint"))
			}
			selected := func(whole bool) (hosts []string) {
				result, err := f.List(t.Context(), fleet.Query{Target: target, Whole: whole})
				if errors.Is(err, fleet.ErrTarget) {
					return []string{"refused"}
				}
				if err != nil || len(result.Failures) > 0 {
					t.Fatal(err, result)
				}
				for _, h := range slices.Concat(result.Hosts, result.Stopped) {
					hosts = append(hosts, fmt.Sprint(h.Name, "|", h.Key(), "|", h.Problem, "|", h.Address, "|",
						h.Route, roster.Names(h.Jumps)))
				}
				return append(hosts, fmt.Sprint(result.Unmatched, roster.Names(result.Absent), result.EmptyGroups))
			}
			cloud.TakeRequests()
			narrow := selected(false)
			if !slices.ContainsFunc(cloud.TakeRequests(),
				func(r sandbox.Request) bool { return r.Action == "DescribeInstances" && r.Filter == "" }) {
				shortCuts[byFact]++
			}
			if everything := selected(true); !slices.Equal(narrow, everything) {
				t.Fatalf("%s: narrowly %q, from everything %q", target, narrow, everything)
			}
		}
	})
	if shortCuts[true] < 50 || shortCuts[false] < 50 {
		t.Errorf("too few listings were narrow: %d by facts and %d by names", shortCuts[true], shortCuts[false])
	}
}
