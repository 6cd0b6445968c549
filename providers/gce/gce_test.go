package gce

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/providertest"
)

func subject(zones ...string) providertest.Subject {
	return providertest.Subject{
		Open: func(t *testing.T, cloud *sandbox.Cloud) providers.Provider {
			key := filepath.Join(t.TempDir(), "key.json")
			if err := os.WriteFile(key, cloud.ServiceAccountKey("acme"), 0o600); err != nil {
				t.Fatal(err)
			}
			accounts, err := open(t.Context(), settings{
				KeyFile:  key,
				Zones:    zones,
				Endpoint: cloud.URL(),
			})
			if err != nil {
				t.Fatal(err)
			}
			return accounts[0].Provider
		},
		Template: providers.Instance{
			Driver:       "gce",
			Account:      "acme",
			Region:       "us-east1",
			Zone:         "us-east1-b",
			Type:         "e2-micro",
			Platform:     "linux",
			Network:      "default",
			Subnet:       "back",
			Hostname:     "vm-1.us-east1-b.c.acme.internal",
			PrivateDNS:   "vm-1.us-east1-b.c.acme.internal",
			PrivateIP:    "10.0.0.1",
			PublicIP:     "192.0.2.1",
			IPv6:         "2001:db8::1",
			Profile:      "web",
			Tags:         map[string]string{"role": "web"},
			Arch:         "arm64",
			Lifecycle:    "spot",
			Launched:     "2024-05-06T07:08:09Z",
			Identity:     "app@acme.example",
			ScalingGroup: "web-group",
			NetworkTags:  []string{"http", "ssh"},
		},
		ListAction: "aggregatedList",
		Throttled:  sandbox.Fault{Status: http.StatusForbidden, Code: "rateLimitExceeded"},
		Denied:     sandbox.Fault{Status: http.StatusForbidden, Code: "forbidden"},
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	subject().Run(t)
}

func TestConformanceWithZones(t *testing.T) {
	t.Parallel()
	s := subject("us-east1-b")
	s.ListAction = "list"
	s.Run(t)
}

// The client's own iterator would skip an empty page, and so miss the notice about the unreachable zone.
func TestUnreachableZoneOnAnEmptyPage(t *testing.T) {
	t.Parallel()
	f := subject().Start(t, 3)
	f.FailListing(sandbox.Fault{Empty: true, Unreachable: "asia-east1-a"}, providertest.Page(1))
	_ = f.WantError("zone asia-east1-a is unreachable")
}

func largeProject(t *testing.T) providertest.Fixture {
	f := subject().Start(t, 40)
	f.Cloud.Update(func(s *sandbox.State) {
		s.PageSize = 3
		s.Zones = []string{"empty-zone1-a"}
		for i := range s.Instances {
			s.Instances[i].Zone = fmt.Sprint("us-east1-", i/10) // the first pages show only the first zone
		}
	})
	return f
}

func TestLargeProjectIsListedByZone(t *testing.T) {
	t.Parallel()
	f := largeProject(t)
	f.WantCount(40)
	requests := f.Cloud.TakeRequests()
	isExtraPage := func(r sandbox.Request) bool { return r.Action == "aggregatedList" && r.Page > maxAggregatedPages }
	if slices.ContainsFunc(requests, isExtraPage) {
		t.Errorf("the aggregated list was not abandoned: %v", requests)
	}
	f.Fail("list", sandbox.Fault{Unreachable: "empty-zone1-a"}, providertest.Page(1))
	_ = f.WantError("zone empty-zone1-a is unreachable")
	f.Fail("list", sandbox.Fault{Status: http.StatusBadRequest}, func(r sandbox.Request) bool {
		return r.Place == "us-east1-3" && r.Page == 2
	})
	_ = f.WantError("zone us-east1-3: HTTP 400")
}

func TestLargeProjectNeedsNoFurtherPermission(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"zones", "list"} {
		f := largeProject(t)
		f.Fail(action, f.Subject.Denied, providertest.Page(1))
		f.WantCount(40)
	}
}
