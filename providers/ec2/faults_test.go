package ec2

import (
	"net/http"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/providertest"
)

func TestAPageWithNoReservationSetIsNoPage(t *testing.T) {
	t.Parallel()
	f := subject().Start(t, 3)
	f.Cloud.Update(func(s *sandbox.State) { s.PageSize = 2 })
	f.Fault(sandbox.Fault{Status: http.StatusOK, Body: "<DescribeInstancesResponse><requestId>1</requestId></DescribeInstancesResponse>"}, providertest.Page(2))
	_ = f.WantError("not a listing")
}

// withRole returns a fixture whose account is entered through a role.
func withRole(t *testing.T, sdkRegion string, regions ...string) providertest.Fixture {
	s := subject()
	s.Listing = "AssumeRole"
	s.Like.Account = "100000000001"
	s.Open = func(t *testing.T, cloud *sandbox.Cloud) providers.Provider {
		if sdkRegion != "" {
			t.Setenv("AWS_REGION", sdkRegion)
		}
		accounts, err := new(sessions).open(t.Context(), settings{
			Regions: regions, RoleARNs: []string{"arn:aws:iam::100000000001:role/r"}, AccessKeyID: "a", SecretAccessKey: "b", Endpoint: cloud.URL(),
		})
		if err != nil {
			t.Fatal(err)
		}
		return accounts[0].Provider
	}
	return s.Start(t, 1)
}

func TestSTSIsAskedWhereTheCallerNeedsNoOptingIn(t *testing.T) {
	for want, c := range map[string][]string{
		"eu-west-1": {"", "af-south-1", "eu-west-1"}, "us-east-1": {"", "af-south-1"}, "me-south-1": {"me-south-1", "eu-west-1"},
	} {
		t.Run(want, func(t *testing.T) {
			f := withRole(t, c[0], c[1:]...)
			f.WantCount(1)
			if got := f.Cloud.TakeRequests()[0]; got.Action != "AssumeRole" || got.Place != want {
				t.Errorf("%q: got %+v", c, got)
			}
		})
	}
}

func TestOnlyARefusalOfCredentialsIsKept(t *testing.T) {
	t.Parallel()
	always := func(sandbox.Request) bool { return true }
	f := withRole(t, "", "eu-west-1")
	f.Fault(sandbox.Fault{Status: http.StatusBadRequest, Code: "Throttling"}, always)
	_ = f.WantError("throttled")
	f.Fault(sandbox.Fault{}, always)
	f.WantCount(1)

	f = withRole(t, "", "eu-west-1")
	f.Fault(sandbox.Fault{Status: http.StatusForbidden, Code: "RegionDisabledException"}, always)
	_ = f.WantError("activate STS")
	f.Fault(sandbox.Fault{}, always)
	_ = f.WantError("activate STS")
}
